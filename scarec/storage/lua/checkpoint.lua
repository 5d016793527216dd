#!lua flags=allow-oom
-- Replaces the base. The deltas since the base before it stay, so that a worker that lags a little need not reload.
local prefix, position, base = ARGV[1], ARGV[2], ARGV[3]
if redis.call('HGET', KEYS[1], 'folded') == position then
  local previous = redis.call('HGET', prefix .. 'base', 'position')
  redis.call('HSET', prefix .. 'base', 'position', position, 'signals', base)
  if previous then
    redis.call('XTRIM', prefix .. 'deltas', 'MINID', previous)
  end
end
