"""The state of the whole installation, for `leftbehind status` and for Prometheus."""

from collections.abc import Iterator

from prometheus_client import Metric
from prometheus_client.core import GaugeMetricFamily

from leftbehind.capture.watching import unwatched_vehicle_ids
from leftbehind.fleet.store import count_faulty_cameras
from leftbehind.names import SIX_SERVICES, ServiceName
from leftbehind.runtime.context import Context
from leftbehind.runtime.errors import OUTAGES, describe
from leftbehind.runtime.load import NEW_RIDES_FULLNESS, fullest, read_fullness, read_queues
from leftbehind.runtime.presence import present_processes
from leftbehind.runtime.streams import DEAD_LETTERS_KEY, QUEUES
from leftbehind.v1.status_pb2 import Status

_LATE_SECONDS = 60


async def read_status(context: Context) -> Status:
    """During an outage it has that problem, and nothing else."""
    order = {name.value: place for place, name in enumerate(ServiceName)}
    try:
        processes = await present_processes(context.redis)
        status = Status(
            processes=sorted(processes, key=lambda p: (order.get(p.service, len(order)), p.host)),
            queues=await read_queues(context.redis, QUEUES.values()),
            fullness=await read_fullness(context),
            dead_letters=await context.redis.xlen(DEAD_LETTERS_KEY),
            faulty_cameras=await count_faulty_cameras(context.redis),
            unwatched_vehicles=len(await unwatched_vehicle_ids(context.redis)),
        )
    except OUTAGES as error:
        return Status(problems=[f"the store does not answer ({describe(error)})"])
    status.problems.extend(_problems(status))
    return status


def _problems(status: Status) -> Iterator[str]:
    for service in SIX_SERVICES:
        if not _ready_count(status, service):
            yield f"no {service} process is ready"
    yield from sorted({f"{p.service}: {each}" for p in status.processes for each in p.problems})
    for queue in status.queues:
        if queue.oldest_seconds > _LATE_SECONDS:
            yield f"a message has waited {queue.oldest_seconds:.0f} s on the {queue.stream} stream"
    if status.unwatched_vehicles:
        yield f"no capture process watches {status.unwatched_vehicles} vehicles with a trigger"
    fullness, cause = fullest(status.fullness)
    if fullness >= NEW_RIDES_FULLNESS:
        yield f"new rides are being refused: {cause}"


def _ready_count(status: Status, service: str) -> int:
    return sum(process.ready for process in status.processes if process.service == service)


async def gauges(context: Context) -> list[Metric]:
    """Capture reports on every stream, because a service that is down cannot report its own."""
    status = await read_status(context)
    families: list[Metric] = []

    def add(name: str, meaning: str, label: str | None, values: dict[str, float]) -> None:
        family = GaugeMetricFamily(f"leftbehind_{name}", meaning, labels=[label] if label else [])
        for key, value in values.items():
            family.add_metric([key] if label else [], value)
        families.append(family)

    add("store_up", "Whether Redis answers", None, {"": status.HasField("fullness")})
    if status.HasField("fullness"):
        lengths = {queue.stream: float(queue.messages) for queue in status.queues}
        add("queue_messages", "Messages waiting or in hand", "stream", lengths)
        ages = {queue.stream: queue.oldest_seconds for queue in status.queues}
        add("queue_oldest_seconds", "Age of the oldest message", "stream", ages)
        limits = {name: getattr(status.fullness, name) for name in ("backlog", "memory", "photos")}
        add("fullness", "Nearness to the limit at which uploads are refused", "limit", limits)
        ready = {name.value: float(_ready_count(status, name)) for name in SIX_SERVICES}
        add("ready_processes", "Processes that can do their work", "component", ready)
        add("dead_letters", "Dead letters that are kept", None, {"": status.dead_letters})
        add("faulty_cameras", "Cameras that have a fault", None, {"": status.faulty_cameras})
        unwatched = {"": float(status.unwatched_vehicles)}
        add("unwatched_vehicles", "Vehicles whose trigger no process runs", None, unwatched)
    return families
