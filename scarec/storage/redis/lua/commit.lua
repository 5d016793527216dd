#!lua flags=allow-oom
-- Stores a delta and its catalogue changes together with the log position, unless another process got there first.
local folded, logged, generation = unpack(redis.call('HMGET', key.head, 'folded', 'logged', 'generation'))
if (folded or '0-0') ~= arg.after or not logged or (generation or '0') ~= arg.generation then
  return 0
end

for i = 2, #ARGV - 1, 2 do
  redis.call('HSET', key.catalogue, blob(i), blob(i + 1))
end
redis.call('XADD', key.deltas, arg.position, 'after', arg.after, 'delta', blob(1))
redis.call('HSET', key.head, 'folded', arg.position, 'folded_bytes', arg.offset)
if not folded then
  redis.call('HSET', key.head, 'layout', arg.layout, 'max_live', arg.max_live)
end
redis.call('SET', key.newest_delta, arg.position)  -- a string, so that workers watch all publishers with one MGET
if redis.call('ZREMRANGEBYSCORE', key.hidden, '-inf', arg.offset) > 0 then
  redis.call('SET', key.revision, 'folded ' .. arg.position)
end
return 1
