#!lua flags=allow-oom
-- Stores a delta and its catalogue changes together with the log position, unless another process got there first.
local prefix, after, position, offset, delta = ARGV[1], ARGV[2], ARGV[3], ARGV[4], ARGV[5]
local head = redis.call('HMGET', KEYS[1], 'folded', 'logged')
if (head[1] or '0-0') ~= after or not head[2] then
  return 0
end

for i = 6, #ARGV, 2 do
  redis.call('HSET', prefix .. 'catalogue', ARGV[i], ARGV[i + 1])
end
redis.call('XADD', prefix .. 'deltas', position, 'after', after, 'delta', delta)
redis.call('HSET', KEYS[1], 'folded', position, 'folded_bytes', offset)
redis.call('SET', prefix .. 'newest-delta', position)  -- a string, so that workers watch all publishers with one MGET
if redis.call('ZREMRANGEBYSCORE', prefix .. 'hidden', '-inf', offset) > 0 then
  redis.call('SET', prefix .. 'revision', 'folded ' .. position)
end
return 1
