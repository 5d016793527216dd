#!lua flags=allow-oom
-- Forgets a batch of old retry ids. Returns how many, and a batch of readers who are idle or too many, with their times.
for _, name in ipairs({key.ids, key.readers}) do  -- what was stamped while the clock was ahead would outstay its time
  for _, member in ipairs(redis.call('ZRANGE', name, arg.future, '+inf', 'BYSCORE', 'LIMIT', 0, arg.batch)) do
    redis.call('ZADD', name, arg.now, member)
  end
end

local ids = math.min(redis.call('ZCOUNT', key.ids, '-inf', arg.ids_before), arg.batch)
if ids > 0 then
  redis.call('ZREMRANGEBYRANK', key.ids, 0, ids - 1)
end

-- During a rebuild, a reader who seems idle may have later reads still to come.
local before = redis.call('HEXISTS', key.head, 'rebuilding') == 1 and '-inf' or arg.idle_before
local due = math.max(redis.call('ZCOUNT', key.readers, '-inf', before), redis.call('ZCARD', key.readers) - arg.most)
return {ids, due > 0 and redis.call('ZRANGE', key.readers, 0, math.min(due, arg.batch) - 1, 'WITHSCORES') or {}}
