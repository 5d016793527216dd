#!lua flags=allow-oom
-- Forgets some of the readers and retry ids that are too old or too many. Returns whether more are left to forget.
local prefix, batch = ARGV[1], 1000

local function oldest(name, before, most)
  local due = math.max(redis.call('ZCOUNT', name, '-inf', before), redis.call('ZCARD', name) - tonumber(most))
  return due > 0 and redis.call('ZPOPMIN', name, math.min(due, batch)) or {}
end

-- During a rebuild, a reader who seems idle may have later reads still to come.
local idle = redis.call('HEXISTS', KEYS[1], 'rebuilding') == 1 and '-inf' or ARGV[2]
local readers = oldest(prefix .. 'readers', idle, ARGV[3])
for i = 1, #readers, 2 do
  redis.call('DEL', prefix .. 'history:' .. readers[i], prefix .. 'seen:' .. readers[i])
end
local ids = oldest(prefix .. 'ids', ARGV[4], ARGV[5])
return math.max(#readers, #ids) == 2 * batch and 1 or 0
