"""Where a ride's passenger, and a vehicle's driver, can be reached."""

from google.protobuf.json_format import MessageToDict

from leftbehind.contacts import Addresses, addresses_in
from leftbehind.v1.record_pb2 import RideRecord
from leftbehind.v1.vehicle_record_pb2 import VehicleRecord


def contact_of(record: RideRecord) -> str | dict[str, str]:
    return MessageToDict(record.opening.contact) if record.opening.HasField("contact") else ""


def passenger_of(record: RideRecord) -> Addresses:
    return addresses_in(contact_of(record))


def addressee(notice: str, record: RideRecord, vehicle: VehicleRecord) -> Addresses:
    """For cleaning, a channel that needs an address reaches the driver."""
    if notice == "passenger":
        return passenger_of(record)
    driver = vehicle.driver
    return Addresses(driver.email, driver.phone, driver.language)


def passengers_link(record: RideRecord, base_url: str | None) -> str:
    token = record.case.link.token
    return f"{base_url}/i/{token}" if base_url and token else ""
