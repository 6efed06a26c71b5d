import asyncio
import ssl

import grpc
import httpx
import pytest
from grpc_health.v1.health_pb2 import HealthCheckRequest, HealthCheckResponse
from grpc_health.v1.health_pb2_grpc import HealthStub

from leftbehind.capture.service import open_service
from leftbehind.client import Client, ServerError, Tls
from leftbehind.console import service as console
from tests.support.certificates import Certificates
from tests.support.services import serving
from tests.support.up import leftbehind
from tests.support.waiting import eventually
from tests.support.webhook import API_KEY, AUTHORIZED


@pytest.fixture
def ours(tmp_path):
    return Certificates(tmp_path / "ours")


def secured(context, certificates, **settings):
    files = {"tls_cert_file": certificates.cert, "tls_key_file": certificates.key}
    return serving(open_service, context, **files, **settings)


async def reaches(addresses, tls):
    """Whether a gRPC call gets through, and whether an HTTP call does."""

    def over_grpc():
        with (
            Client(addresses["grpc"], API_KEY, tls=tls, patience_seconds=0) as client,
            pytest.raises(ServerError) as caught,
        ):
            client.get_ride("none")
        return caught.value.code == grpc.StatusCode.NOT_FOUND

    trust = ssl.create_default_context(cafile=tls and tls.ca_file)
    if tls and tls.cert_file:
        trust.load_cert_chain(tls.cert_file, tls.key_file)
    url = f"{'https' if tls else 'http'}://{addresses['http']}/v1/rides/none"
    try:
        async with httpx.AsyncClient(verify=trust, headers=AUTHORIZED, timeout=None) as http:
            over_http = (await http.get(url)).status_code == 404
    except (httpx.TransportError, ssl.SSLError):
        over_http = False
    return await asyncio.to_thread(over_grpc), over_http


async def test_with_tls_only_the_probes_port_speaks_in_the_clear(context, ours):
    async with secured(context, ours, health_port=0) as addresses:
        assert await reaches(addresses, Tls(ours.ca)) == (True, True)
        assert await reaches(addresses, None) == (False, False)
        assert await reaches(addresses, Tls()) == (False, False)
        async with grpc.aio.insecure_channel(addresses["health"]) as channel:
            probed = await HealthStub(channel).Check(HealthCheckRequest())
            other = channel.unary_unary("/leftbehind.v1.CaptureService/GetRide")(b"")
            assert probed.status == HealthCheckResponse.SERVING
            assert await other.code() == grpc.StatusCode.UNIMPLEMENTED


async def test_mutual_tls_wants_a_certificate_from_the_right_authority(context, ours, tmp_path):
    theirs = Certificates(tmp_path / "theirs")
    async with secured(context, ours, tls_client_ca_file=ours.ca, metrics_port=0) as addresses:
        assert await reaches(addresses, Tls(ours.ca, ours.cert, ours.key)) == (True, True)
        assert await reaches(addresses, Tls(ours.ca)) == (False, False)
        assert await reaches(addresses, Tls(ours.ca, theirs.cert, theirs.key)) == (False, False)

        files = {"tls_ca_file": ours.ca, "tls_cert_file": ours.cert, "tls_key_file": ours.key}
        listed = await asyncio.to_thread(
            leftbehind, "keys", "list", server=addresses["grpc"], api_key=API_KEY, **files
        )
        assert listed.returncode == 0, listed.stderr
        async with httpx.AsyncClient(verify=ssl.create_default_context(cafile=ours.ca)) as http:
            page = f"https://{addresses['metrics']}/metrics"
            assert (await http.get(page, headers=AUTHORIZED)).status_code == 200
            assert (await http.get(page)).status_code == 401


async def test_a_renewed_certificate_is_shown_with_no_restart(context, ours):
    async with secured(context, ours, tls_client_ca_file=ours.ca) as addresses:
        renewed = Certificates(ours.ca.parent)

        async def is_shown():
            return all(await reaches(addresses, Tls(renewed.ca, renewed.cert, renewed.key)))

        await eventually(is_shown)


def test_files_that_do_not_belong_together_are_explained(ours, tmp_path):
    files = {"tls_cert_file": ours.cert, "tls_key_file": Certificates(tmp_path / "theirs").key}

    server = leftbehind("serve", "capture", port=0, http_port=0, data_dir=tmp_path, **files)
    client = leftbehind("status", server="unix:none", api_key="k", **files)

    assert (server.returncode, "belong together" in server.stderr) == (2, True)
    assert (client.returncode, "for TLS" in client.stderr) == (2, True)


async def test_browsers_get_tls_and_a_secure_cookie_but_need_no_certificate(context, ours):
    files = {"tls_cert_file": ours.cert, "tls_key_file": ours.key, "tls_client_ca_file": ours.ca}
    async with (
        serving(console.open_service, context, console_port=0, link_port=0, **files) as addresses,
        httpx.AsyncClient(verify=ssl.create_default_context(cafile=ours.ca)) as browser,
    ):
        login = await browser.get(f"https://{addresses['console']}/login")
        assert (await browser.get(f"https://{addresses['links']}/i/style.css")).status_code == 200

    assert "; Secure" in login.headers["set-cookie"]
