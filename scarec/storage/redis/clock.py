"""The settled clock, by which things are deleted. It passes over a jump of the wall clock for a day.

A start after a pause looks the same as a start under a wrong clock, so a pause is passed over in the same way.
"""

from scarec.storage.redis import keys
from scarec.storage.redis.connection import Redis
from scarec.times import DAY, MINUTE

JUMP, PROBATION = 5 * MINUTE, DAY

_TICK = """#!lua flags=allow-oom
local time, jump, probation = redis.call('TIME'), tonumber(ARGV[1]), tonumber(ARGV[2])
local wall = time[1] * 1000 + math.floor(time[2] / 1000)
local stored = redis.call('HMGET', KEYS[1], 'settled', 'wall', 'lasted')
local settled, lasted = tonumber(stored[1]) or wall, tonumber(stored[3]) or 0
local step = wall - (tonumber(stored[2]) or wall)
if math.abs(step) <= jump then
  settled, lasted = settled + step, lasted + step
elseif math.abs(step) > probation then  -- shorter pauses, such as every night's, do not begin the day anew
  lasted = 0
end
if lasted >= probation or math.abs(wall - settled) <= jump then
  settled, lasted = wall, 0
end
redis.call('HSET', KEYS[1], 'settled', settled, 'wall', wall, 'lasted', lasted)
return settled
"""


def tick(client: Redis) -> int:
    """Moves the settled clock on, and reads it. Some process has to call this every few minutes."""
    return int(client.eval(_TICK, 1, keys.CLOCK, JUMP, PROBATION))


def settled_time(client: Redis) -> int:
    """As of the last tick, or 0."""
    return int(client.hget(keys.CLOCK, "settled") or 0)
