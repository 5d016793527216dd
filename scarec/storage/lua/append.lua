#!lua
-- Appends one entry to a publisher's log. The same atomic step drops retries and extends readers' trails.
-- KEYS[1] is the head. The other keys share its hash tag.
local prefix, kind, events = ARGV[1], ARGV[2], ARGV[3]
local wall, newest, events_clock, restored, max_bytes, trail, marks, hidden, document, forget =
  unpack(cmsgpack.unpack(ARGV[4]), 1, 10)

local head = redis.call('HMGET', KEYS[1], 'logged_bytes', 'trimmed_bytes', 'clock', 'impressions')
local offset, clock = tonumber(head[1]) or 0, math.max(tonumber(head[3]) or 0, newest)
if max_bytes > 0 and offset - (tonumber(head[2]) or 0) > max_bytes then
  return false
end

-- Before the first impression the events clock has no time, and articles are stamped 0.
local now = (events_clock and (clock > 0 or kind == 'a')) and clock or wall
if kind == 'i' and newest == 0 then
  clock = now
end

-- For each record: how many reads came before it in the reader's history, or 255 for a retry; and those reads.
local lengths, earlier, repeats = {}, {}, 0
for i = 1, #marks / 3 do
  local id, user, entry = marks[3 * i - 2], marks[3 * i - 1], marks[3 * i]
  local length = 0
  if id ~= '' and redis.call('ZADD', prefix .. 'ids', 'NX', wall, id) == 0 then
    length, repeats = 255, repeats + 1
  elseif user ~= '' then
    local name, size, keep, lookback = prefix .. trail[1] .. user, trail[2], trail[3], trail[4]
    if lookback > 0 then
      local reads = redis.call('GETRANGE', name, -lookback * size, -1)
      earlier[#earlier + 1], length = reads, #reads / size
      if entry:sub(9, 16) == '\0\0\0\0\0\0\0\0' then
        entry = entry:sub(1, 8) .. struct.pack('<i8', now) .. entry:sub(17)
      end
    end
    if redis.call('APPEND', name, entry) > 1.1 * keep * size then
      redis.call('SET', name, redis.call('GETRANGE', name, -keep * size, -1))
    end
    redis.call('ZADD', prefix .. 'readers', wall, user)
  end
  lengths[i] = string.char(length)
end

earlier = table.concat(earlier)
offset = offset + #events + #earlier + 64
local header = struct.pack('<c1Bi8i8I4I4', kind, restored and 1 or 0, now, offset, #events, #lengths)
local position = redis.call('XADD', prefix .. 'log', '*', 'e', header .. events .. table.concat(lengths) .. earlier)
local impressions = (tonumber(head[4]) or 0) + (kind == 'i' and #lengths - repeats or 0)
redis.call('HSET', KEYS[1], 'logged', position, 'logged_bytes', offset, 'clock', clock, 'impressions', impressions)

-- What must hold from the next request on does not wait for the stream process.
for _, id in ipairs(hidden) do
  redis.call('ZADD', prefix .. 'hidden', offset, id)
end
if #document == 2 then
  redis.call('HSET', prefix .. 'documents', document[1], document[2])
elseif #document == 1 then
  redis.call('HDEL', prefix .. 'documents', document[1])
end
for _, user in ipairs(forget) do
  redis.call('DEL', prefix .. 'history:' .. user, prefix .. 'seen:' .. user)
  redis.call('ZREM', prefix .. 'readers', user)
end
if #hidden > 0 or #document > 0 or not head[1] then
  redis.call('SET', prefix .. 'revision', position)
end
return {position, repeats, head[1] and 0 or 1}
