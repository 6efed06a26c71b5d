import pytest
from structlog.testing import capture_logs

from leftbehind.notifier.service import open_service
from leftbehind.runtime.errors import SetupError
from leftbehind.runtime.redis_check import check_redis, lacking_settings
from tests.support.services import serving


async def test_a_service_warns_of_a_redis_that_could_lose_rides(context):
    assert lacking_settings(await context.redis.info()) == []
    await context.redis.config_set("appendonly", "no", "maxmemory-policy", "allkeys-lru")

    with capture_logs() as logs:
        async with serving(open_service, context):
            needs = [line["needs"] for line in logs if "needs" in line]

    assert needs == ["appendonly yes, maxmemory-policy noeviction"]


async def test_a_redis_that_does_not_tell_is_trusted(context):
    await context.redis.execute_command("ACL", "SETUSER", "default", "-info")

    with capture_logs() as logs:
        await check_redis(context.redis)

    assert logs == []


def test_an_old_redis_is_refused():
    with pytest.raises(SetupError, match=r"6\.0\.16; leftbehind needs 7"):
        lacking_settings({"redis_version": "6.0.16"})
