#!lua flags=allow-oom
-- Replaces the base. The deltas since the base before it stay, so that a worker that lags a little need not reload.
local folded, generation = unpack(redis.call('HMGET', key.head, 'folded', 'generation'))
if folded == arg.position and (generation or '0') == arg.generation then
  local previous = redis.call('HGET', key.base, 'position')
  redis.call('HSET', key.base, 'position', arg.position, 'signals', blob(1))
  if previous then
    redis.call('XTRIM', key.deltas, 'MINID', previous)
  end
end
