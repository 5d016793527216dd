#!lua flags=allow-oom
-- Puts signals that were made anew in place of the checkpoint and its deltas, unless more has been folded meanwhile.
local folded, generation, clock = unpack(redis.call('HMGET', key.head, 'folded', 'generation', 'clock'))
if folded ~= arg.position or (generation or '0') ~= arg.generation then
  return 0
end

redis.call('UNLINK', key.deltas)
redis.call('HSET', key.checkpoint, 'position', arg.position, 'signals', blob(1))
redis.call(
  'HSET', key.head, 'generation', arg.new_generation, 'layout', arg.layout, 'max_live', arg.max_live,
  'remake_at', arg.remake_at, 'stamped', arg.wall, 'clock', math.min(tonumber(clock), arg.wall)
)
redis.call('SET', key.revision, 'made anew ' .. arg.new_generation)
return 1
