"""A master, two replicas and three Sentinels, all with TLS and passwords."""

import signal
import subprocess
import time
from contextlib import suppress
from pathlib import Path

from redis import Redis, RedisError

from leftbehind.bench.processes import free_ports
from tests.support.certificates import Certificates
from tests.support.waiting import until

MASTER, PASSWORD, SENTINEL_PASSWORD = "Rides", "p@ss/word#1", "another"


class SentinelGroup:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._certificates = Certificates(folder)
        ports = free_ports(6)
        self._servers, self._sentinels = ports[:3], ports[3:]
        self._processes: dict[int, subprocess.Popen[bytes]] = {}
        self.settings = {
            "redis_url": f"rediss://?ssl_ca_certs={self._certificates.ca}",
            "redis_password": PASSWORD,
            "redis_sentinels": ", ".join(f"127.0.0.1:{port}" for port in self._sentinels),
            "redis_sentinel_master": MASTER,
            "redis_sentinel_password": SENTINEL_PASSWORD,
        }

    def __enter__(self) -> "SentinelGroup":
        first = self._servers[0]
        for port in self._servers:
            self._start_server(port, None if port == first else first)
        until(lambda: self._online_replicas(first) == 2)
        for port in self._sentinels:
            lines = [
                f"requirepass {SENTINEL_PASSWORD}",
                f"sentinel monitor {MASTER} 127.0.0.1 {first} 2",
                f'sentinel auth-pass {MASTER} "{PASSWORD}"',
                f"sentinel down-after-milliseconds {MASTER} 3000",
                f"sentinel failover-timeout {MASTER} 5000",
            ]
            self._start(port, lines, "--sentinel")
        until(self._is_whole)
        return self

    def __exit__(self, *_: object) -> None:
        for process in self._processes.values():
            process.kill()
            process.wait()

    def fail_over(self) -> None:
        """The worst case: the master is cut off from its replicas, takes writes, and dies."""
        old = self._master()
        replicas = [self._processes[port] for port in self._servers if port != old]
        for replica in replicas:
            replica.send_signal(signal.SIGSTOP)
        with self._client(old) as master:
            master.client_kill_filter(_type="replica")
        time.sleep(1.5)
        self._processes[old].kill()
        self._processes[old].wait()
        for replica in replicas:
            replica.send_signal(signal.SIGCONT)
        until(lambda: self._master() != old)
        self._start_server(old, self._master())
        until(self._is_whole)

    def _start_server(self, port: int, master: int | None) -> None:
        lines = [
            f'requirepass "{PASSWORD}"',
            f'masterauth "{PASSWORD}"',
            "appendonly yes",
            "appendfsync always",
            "repl-diskless-sync-delay 0",
        ]
        self._start(port, lines + [f"replicaof 127.0.0.1 {master}"] * bool(master))

    def _start(self, port: int, lines: list[str], *flags: str) -> None:
        folder, files = self._folder / str(port), self._certificates
        folder.mkdir(exist_ok=True)
        common = [
            *("bind 127.0.0.1", "port 0", f"tls-port {port}", f"dir {folder}", "logfile log"),
            *(f"tls-cert-file {files.cert}", f"tls-key-file {files.key}"),
            *(f"tls-ca-cert-file {files.ca}", "tls-auth-clients no", "tls-replication yes"),
        ]
        (folder / "conf").write_text("\n".join(common + lines) + "\n")
        self._processes[port] = subprocess.Popen(["redis-server", folder / "conf", *flags])

    def _client(self, port: int) -> Redis:
        password = PASSWORD if port in self._servers else SENTINEL_PASSWORD
        ca = str(self._certificates.ca)
        return Redis("127.0.0.1", port, password=password, ssl=True, ssl_ca_certs=ca, retry=None)

    def _master(self) -> int:
        with self._client(self._sentinels[0]) as sentinel:
            return sentinel.sentinel_master(MASTER)["port"]

    def _online_replicas(self, port: int) -> int:
        with suppress(RedisError), self._client(port) as master:
            links = master.info("replication").values()
            return sum(isinstance(link, dict) and link["state"] == "online" for link in links)
        return 0

    def _is_whole(self) -> bool:
        with suppress(RedisError):
            for port in self._sentinels:
                with self._client(port) as sentinel:
                    seen = sentinel.sentinel_master(MASTER)
                if (seen["num-slaves"], seen["num-other-sentinels"]) != (2, 2):
                    return False
            return self._online_replicas(self._master()) == 2
        return False
