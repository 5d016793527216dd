#!lua flags=allow-oom
-- Moves the archive's mark, if one is given, and trims the log behind whichever of its two followers is further back.
local prefix, position, offset = ARGV[1], ARGV[2], tonumber(ARGV[3])
if offset > (tonumber(redis.call('HGET', KEYS[1], 'archived_bytes')) or 0)
  and offset <= (tonumber(redis.call('HGET', KEYS[1], 'logged_bytes')) or 0) then
  redis.call('HSET', KEYS[1], 'archived', position, 'archived_bytes', offset)
end

local head = redis.call('HMGET', KEYS[1], 'folded', 'folded_bytes', 'archived', 'archived_bytes', 'trimmed_bytes')
if head[1] and head[3] then
  local last = tonumber(head[2]) < tonumber(head[4]) and 1 or 3
  if head[last + 1] ~= head[5] then
    redis.call('XTRIM', prefix .. 'log', 'MINID', head[last])
    redis.call('XDEL', prefix .. 'log', head[last])
    redis.call('HSET', KEYS[1], 'trimmed_bytes', head[last + 1])
  end
end
