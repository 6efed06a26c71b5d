"""Messages that are sent later. One sorted set holds them all, by their due time."""

import time

from redis.asyncio import Redis

from leftbehind.runtime.connection import run_script
from leftbehind.runtime.streams import KEY_PREFIX, QUEUED_PREFIX

TIMERS_KEY = f"{KEY_PREFIX}timers"
# Redis does nothing else while a script runs, so each run is kept short.
_BATCH = 500

_FIRE = """#!lua flags=allow-oom
local due = redis.call('ZRANGE', KEYS[1], '-inf', ARGV[1], 'BYSCORE', 'LIMIT', 0, ARGV[2])
for _, member in ipairs(due) do
  local stream, failures, label, body_at = string.match(member, '^(%S+) (%d+) (%S+) ()')
  local ride = string.match(label, '^(%x+):') or ''
  local body = string.sub(member, body_at)
  local id = redis.call('XADD', stream, '*', 'body', body, 'failures', failures, 'ride', ride)
  redis.call('ZREM', KEYS[1], member)
  if ride ~= '' then
    redis.call('SADD', ARGV[3] .. ride, stream .. ' ' .. id)
    redis.call('SREM', ARGV[3] .. ride, KEYS[1] .. ' ' .. member)
  end
end
return #due
"""


def timer_member(stream_key: str, body: bytes, failures: int = 0, label: str = "-") -> bytes:
    """A label that starts with a ride's tag and a colon keeps the message in that ride's index."""
    return f"{stream_key} {failures} {label} ".encode() + body


def timer_message(member: bytes) -> tuple[str, bytes]:
    """The stream's key and the body."""
    stream_key, _, _, body = member.split(b" ", 3)
    return stream_key.decode(), body


async def fire_due_timers(redis: Redis) -> None:
    """Moves each due message onto its stream, once, however many processes call this."""
    fired = _BATCH
    while fired == _BATCH:
        fired = await run_script(redis, _FIRE, [TIMERS_KEY], [time.time(), _BATCH, QUEUED_PREFIX])
