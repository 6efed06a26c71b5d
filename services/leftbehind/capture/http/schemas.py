"""The JSON of requests and answers. The answers' classes only describe them, for OpenAPI."""

from datetime import datetime
from typing import Annotated, Literal

from google.protobuf.json_format import ParseDict
from pydantic import BaseModel, ConfigDict, Field

from leftbehind.capture.openings import MAX_RIDE_NUMBER
from leftbehind.v1 import ride_pb2

Contact = str | dict[str, str] | None
Pixels = Annotated[list[int], Field(min_length=2, max_length=2)]
Fractions = Annotated[list[float], Field(min_length=2, max_length=2)]


class _Request(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class Start(_Request):
    vehicle_id: str
    cameras: list[str] = Field([], description="If empty, those of the vehicle that have a source.")
    contact: Contact = None
    deadline_seconds: float | None = None
    ride_number: int | None = Field(
        None, ge=1, le=MAX_RIDE_NUMBER, description="The vehicle's own count of its rides."
    )

    def as_message(self) -> ride_pb2.Opening:
        return ParseDict(self.model_dump(exclude_none=True), ride_pb2.Opening())


class Opening(Start):
    cameras: list[str] = Field(description="One to eight. Each owes a before and an after photo.")


class Zone(_Request):
    name: str = ""
    corners: list[Fractions] = Field(description="In fractions of the photo's width and height.")


class Zones(_Request):
    zones: list[Zone]


class Source(_Request):
    url: str | None = Field(description="rtsp, rtsps, http or https. Null removes the source.")
    trigger: bool = Field(False, description="Whether capture starts and ends rides by itself.")


class Driver(_Request):
    email: str | None = None
    phone: str | None = Field(None, description="With + and the country's code.")
    language: str | None = Field(None, description="Such as de or pt-BR.")


class Error(BaseModel):
    error: str


class _Outcome(BaseModel):
    verdict: Literal["pending", "clear", "items", "occupied", "inconclusive", "cancelled"]
    reason: str | None = Field(description="Why it is inconclusive, such as too_dark.")
    detail: str | None
    model: str | None


class Thing(BaseModel):
    label: str
    confidence: float
    camera: str
    box_xyxy: Annotated[list[int], Field(min_length=4, max_length=4)]
    outline: list[list[Pixels]] = Field(description="Rings. One inside another is a hole.")


class Item(Thing):
    picture: str | None = Field(description="The path of its JPEG.")
    gone_at: datetime | None = Field(description="When a later ride showed that it is gone.")


class DriversThing(Thing):
    name: str


class CameraResult(_Outcome):
    camera: str
    stand_in: bool = Field(description="The last empty view stood in for the before photo.")
    width: int
    height: int


class Result(_Outcome):
    ride_id: str
    vehicle_id: str | None
    contact: Contact
    revision: int
    decided_at: datetime | None
    owner_uncertain: bool = Field(description="Anything found may be an earlier passenger's.")
    items: list[Item]
    drivers_things: list[DriversThing]
    dismissed: list[Thing] = Field(description="What staff had dismissed in the same place.")
    cameras: list[CameraResult]


class Results(BaseModel):
    results: list[Result]
    cursor: str = Field(description="Where to go on from, now or later.")


class _Health(BaseModel):
    camera: str
    fault: Literal["dark", "blown_out", "covered", "blurred", "askew", "frozen", "silent"] | None
    fault_since: datetime | None


class Camera(_Health):
    source: str | None = Field(description="The scheme, host and port of its address.")
    trigger: bool
    has_empty_view: bool
    zones: list[Zone]


class Vehicle(BaseModel):
    vehicle_id: str
    ride_number: int | None
    cameras: list[Camera]
    things: list[str]
    driver: Driver | None


class Fault(_Health):
    vehicle_id: str


class Faults(BaseModel):
    cameras: list[Fault]
