"""A real S3 server, SeaweedFS, on loopback."""

import json
import subprocess
from contextlib import suppress
from pathlib import Path

from obstore.exceptions import BaseError
from obstore.store import S3Store

from leftbehind.bench.processes import free_ports
from tests.support.tools import ToolError, run, tool
from tests.support.waiting import until

BUCKET = "fleet"


class S3Server:
    def __init__(self, folder: Path) -> None:
        parts = ("master", "volume", "filer", "s3")
        names = [f"{part}.port{kind}" for part in parts for kind in ("", ".grpc")]
        ports = dict(zip(names, free_ports(len(names)), strict=True))
        credentials = {"accessKey": "tester", "secretKey": "a-secret-for-tests"}
        self.variables = {
            "AWS_ENDPOINT": f"http://127.0.0.1:{ports['s3.port']}",
            "AWS_ALLOW_HTTP": "true",
            "AWS_ACCESS_KEY_ID": credentials["accessKey"],
            "AWS_SECRET_ACCESS_KEY": credentials["secretKey"],
        }
        # Not an admin, for whom SeaweedFS makes any bucket that is written to.
        rights = [f"{action}:{BUCKET}" for action in ("Read", "Write", "List")]
        identities = [
            {"name": "tester", "credentials": [credentials], "actions": rights},
            {
                "name": "owner",
                "credentials": [{"accessKey": "owner", "secretKey": "owner"}],
                "actions": ["Admin"],
            },
        ]
        (folder / "s3.json").write_text(json.dumps({"identities": identities}))
        self._folder = folder
        self._command = [
            *(tool("weed"), "server", "-s3", "-ip=127.0.0.1", "-ip.bind=127.0.0.1"),
            *(f"-dir={folder}", f"-s3.config={folder}/s3.json", "-s3.port.iceberg=0"),
            *("-master.telemetry=false", "-master.volumeSizeLimitMB=64", "-volume.max=20"),
            *("-volume.minFreeSpace=100MiB", "-filer.localSocket=f.sock", "-s3.localSocket=s.sock"),
            *(f"-{name}={port}" for name, port in ports.items()),
        ]

    def __enter__(self) -> "S3Server":
        with (self._folder / "log").open("w") as log:
            self.process = subprocess.Popen(self._command, cwd=self._folder, stdout=log, stderr=log)
        until(lambda: self.process.poll() is not None or self._is_ready())
        assert self.process.poll() is None, (self._folder / "log").read_text()
        return self

    def __exit__(self, *_: object) -> None:
        self.process.kill()
        self.process.wait()

    def store(self, prefix: str) -> S3Store:
        config = {name.lower(): value for name, value in self.variables.items()}
        options = {"allow_http": bool(config.pop("aws_allow_http"))}
        return S3Store(BUCKET, prefix=prefix, config=config, client_options=options)

    def keys(self, prefix: str) -> list[str]:
        return [found["path"] for found in self.store(prefix).list().collect()]

    def _is_ready(self) -> bool:
        with suppress(ToolError, OSError, BaseError):
            run(
                *("curl", "--silent", "--noproxy", "*", "--aws-sigv4", "aws:amz:us-east-1:s3"),
                *(
                    "--user",
                    "owner:owner",
                    "-X",
                    "PUT",
                    f"{self.variables['AWS_ENDPOINT']}/{BUCKET}",
                ),
            )
            self.store("ready").put("yes", b"")
            return True
        return False
