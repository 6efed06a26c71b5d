"""Messages that are sent later. One sorted set holds them all, by their due time."""

import time

from redis.asyncio import Redis

from leftbehind.runtime.streams import KEY_PREFIX

TIMERS_KEY = f"{KEY_PREFIX}timers"
# Redis does nothing else while a script runs, so each run is kept short.
_BATCH = 500

_FIRE = """#!lua
local due = redis.call('ZRANGE', KEYS[1], '-inf', ARGV[1], 'BYSCORE', 'LIMIT', 0, ARGV[2])
for _, member in ipairs(due) do
  local stream, failures, body_at = string.match(member, '^(%S+) (%d+) %S+ ()')
  redis.call('XADD', stream, '*', 'body', string.sub(member, body_at), 'failures', failures)
  redis.call('ZREM', KEYS[1], member)
end
return #due
"""


def timer_member(stream_key: str, body: bytes, failures: int = 0, tag: str = "-") -> bytes:
    return f"{stream_key} {failures} {tag} ".encode() + body


async def fire_due_timers(redis: Redis) -> None:
    """Moves each due message onto its stream, once, however many processes call this."""
    fire = redis.register_script(_FIRE)
    while await fire([TIMERS_KEY], [time.time(), _BATCH]) == _BATCH:
        pass
