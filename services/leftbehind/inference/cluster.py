"""Joins a Ray cluster, or starts a private one that talks to nothing outside this machine."""

import logging
import os
import secrets
import site
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from leftbehind.runtime.settings import Settings
from leftbehind.vision.photos import MAX_PAIR_MESSAGE_BYTES

# The default is a third of the machine's memory, and photos do not pass through it.
_OBJECT_STORE_BYTES = 2**27

LEAN_SERVE = {
    # Fewer hops between threads, which cost more than a small model does.
    "RAY_SERVE_RUN_USER_CODE_IN_SEPARATE_THREAD": "0",
    "RAY_SERVE_RUN_ROUTER_IN_SEPARATE_LOOP": "0",
    "RAY_SERVE_LOG_TO_STDERR": "0",
    "RAY_USAGE_STATS_ENABLED": "0",
}
_PRIVATE = {
    # Cheaper than actor calls. Not for another's cluster, whose replicas take only 4 MB.
    "RAY_SERVE_USE_GRPC_BY_DEFAULT": "1",
    "RAY_SERVE_REPLICA_GRPC_MAX_MESSAGE_LENGTH": str(MAX_PAIR_MESSAGE_BYTES),
    # With no dashboard, nobody reads these. They are half of what an idle Ray costs.
    "RAY_enable_metrics_collection": "0",
    "RAY_task_events_report_interval_ms": "0",
    "RAY_event_stats": "0",
    "RAY_SERVE_METRICS_EXPORT_INTERVAL_MS": "10000",
    "RAY_raylet_report_resources_period_milliseconds": "500",
    "RAY_SERVE_CONTROL_LOOP_INTERVAL_S": "0.25",
    # It would keep a spare process for each CPU.
    "RAY_prestart_worker_first_driver": "0",
    "RAY_enable_worker_prestart": "0",
    # Its default kills workers when the whole machine is short of memory, for whatever cause.
    "RAY_memory_monitor_refresh_ms": "0",
    # Nothing restarts a private Ray's control store, so a minute's wait for it is in vain.
    "RAY_gcs_rpc_server_reconnect_timeout_s": "15",
    # Ray's logs go to the scratch folder, which may be in memory.
    "RAY_ROTATION_MAX_BYTES": str(2**23),
    "RAY_ROTATION_BACKUP_COUNT": "1",
}


@contextmanager
def ray_cluster(settings: Settings) -> Iterator[None]:
    """Ray reads its variables when it is imported, so import it only inside this block."""
    for name, value in LEAN_SERVE.items():
        os.environ.setdefault(name, value)
    with tempfile.TemporaryDirectory(
        prefix="ray-", dir=settings.scratch_dir, ignore_cleanup_errors=True
    ) as folder:
        if settings.ray_address is None:
            os.environ |= sealed_off(Path(folder)) | _PRIVATE
        import ray

        if settings.ray_address is not None:
            ray.init(settings.ray_address, logging_level=logging.ERROR, log_to_driver=False)
        else:
            ray.init(
                "local",
                # Ray counts these only to place replicas.
                num_cpus=settings.most_replicas,
                # Otherwise it asks Google's metadata server whether there are TPUs.
                resources={"TPU": 0},
                object_store_memory=_OBJECT_STORE_BYTES,
                include_dashboard=False,
                logging_level=logging.ERROR,
                log_to_driver=False,
                _temp_dir=folder,
            )
        try:
            yield
        finally:
            ray.shutdown()


def sealed_off(home: Path) -> dict[str, str]:
    """The variables for a Ray that only this user can reach, and that calls nobody."""
    # Without this file in its home, Ray asks the cloud's metadata address which cloud it is on,
    # even with usage statistics off.
    (home / "ray_bootstrap_config.yaml").write_text("{}")
    return {
        "PYTHONUSERBASE": site.getuserbase(),
        "HOME": str(home),
        "RAY_USAGE_STATS_ENABLED": "0",
        # Despite its name, this makes Ray listen on loopback on every system.
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
        # Whoever reaches Ray can run code on it, and other users can reach loopback.
        "RAY_AUTH_MODE": "token",
        "RAY_AUTH_TOKEN": secrets.token_hex(32),
    }
