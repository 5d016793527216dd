#!lua
-- Appends one entry to a publisher's log. The same atomic step drops retries and extends readers' trails.
-- KEYS[1] is the head. The other keys share its hash tag.
local prefix, kind, events, binary = ARGV[1], ARGV[2], ARGV[3], ARGV[5]
local wall, newest, events_clock, restored, max_bytes, guards, trail, marks, hidden, document, merged, erased =
  unpack(cmsgpack.unpack(ARGV[4]), 1, 12)

local head = redis.call('HMGET', KEYS[1], 'logged_bytes', 'trimmed_bytes', 'clock', 'impressions', 'rebuilding')
local offset, clock = tonumber(head[1]) or 0, math.max(tonumber(head[3]) or 0, newest)
if head[5] and not restored and kind ~= 'd' then
  return 'rebuilding'
elseif max_bytes > 0 and offset - (tonumber(head[2]) or 0) > max_bytes then
  return 'full'
elseif not guards and redis.call('EXISTS', prefix .. 'erased') == 1 then
  return 'erased'
end
for i = 1, guards and #guards or 0, 2 do
  local erasure = redis.call('HGET', prefix .. 'erased', guards[i])
  if erasure and guards[i + 1] <= tonumber(erasure:match('%d+')) then
    return 'erased'
  end
end

local function forget(user)
  redis.call('DEL', prefix .. 'history:' .. user, prefix .. 'seen:' .. user)
  redis.call('ZREM', prefix .. 'readers', user)
end

-- Interleaves two histories by time, keeping the order within each.
local function merge(user, into)
  local size, keep, keep_seen = trail[1], trail[2], trail[3]
  local names = {prefix .. 'history:' .. into, prefix .. 'seen:' .. into}
  local theirs, seen = unpack(redis.call('MGET', prefix .. 'history:' .. user, prefix .. 'seen:' .. user))
  if theirs then
    local own, reads, i, j = redis.call('GET', names[1]) or '', {}, 1, 1
    while i <= #own and j <= #theirs do
      if struct.unpack('<i8', own, i + 8) <= struct.unpack('<i8', theirs, j + 8) then
        reads[#reads + 1], i = own:sub(i, i + size - 1), i + size
      else
        reads[#reads + 1], j = theirs:sub(j, j + size - 1), j + size
      end
    end
    redis.call('SET', names[1], (table.concat(reads) .. own:sub(i) .. theirs:sub(j)):sub(-keep * size))
  end
  if seen then
    redis.call('SET', names[2], ((redis.call('GET', names[2]) or '') .. seen):sub(-keep_seen * 8))
  end
  if theirs or seen then
    redis.call('ZADD', prefix .. 'readers', wall, into)
    forget(user)
  end
end

-- Before the first impression the events clock has no time, and articles are stamped 0.
local now = (events_clock and (clock > 0 or kind == 'a')) and clock or wall
if kind == 'i' and newest == 0 then
  clock = now
end

-- For each record: how many reads came before it in the reader's history, or 255 for a retry; and those reads.
local lengths, earlier, repeats, read = {}, {}, 0, 0
local call, sub, trails, size, keep, lookback = redis.call, string.sub, prefix .. (trail[1] or ''), unpack(trail, 2, 4)
local active, is_active, wall_text, tail = {}, {}, tostring(wall), lookback and tostring(-lookback * size)
for i = 1, #marks / 3 do
  local user, split = marks[3 * i - 2], read + marks[3 * i - 1]
  local is_retry = split > read and call('ZADD', prefix .. 'ids', 'NX', wall_text, sub(binary, read + 1, split)) == 0
  local length = 0
  read = split + marks[3 * i]
  if is_retry and not restored then
    length, repeats = 255, repeats + 1
  elseif user ~= '' then
    local name, entry = trails .. user, sub(binary, split + 1, read)
    if lookback > 0 then
      local reads = call('GETRANGE', name, tail, '-1')
      earlier[#earlier + 1], length = reads, #reads / size
      if struct.unpack('<i8', entry, 9) == 0 then
        entry = sub(entry, 1, 8) .. struct.pack('<i8', now) .. sub(entry, 17)
      end
    end
    if call('APPEND', name, entry) > 1.1 * keep * size then
      call('SET', name, call('GETRANGE', name, -keep * size, -1))
    end
    if not is_active[user] then
      is_active[user], active[#active + 1] = true, wall_text
      active[#active + 1] = user
    end
  end
  lengths[i] = string.char(length)
end
for i = 1, #active, 2000 do  -- Lua limits the arguments of one call
  call('ZADD', prefix .. 'readers', 'GT', unpack(active, i, math.min(i + 1999, #active)))
end

-- Redis keeps the bytes of a trimmed entry until its whole node of 4 kB is trimmed. Padded, an erasure starts a new node.
earlier = kind == 'x' and string.rep('\0', 4096) or table.concat(earlier)
offset = offset + #events + #earlier + 64
local header = struct.pack('<c1Bi8i8I4I4', kind, restored and 1 or 0, now, offset, #events, #lengths)
local position = redis.call('XADD', prefix .. 'log', '*', 'e', header .. events .. table.concat(lengths) .. earlier)
local impressions = (tonumber(head[4]) or 0) + (kind == 'i' and #lengths - repeats or 0)
redis.call('HSET', KEYS[1], 'logged', position, 'logged_bytes', offset, 'clock', clock, 'impressions', impressions)

if restored and (tonumber(head[1]) or 0) == (tonumber(redis.call('HGET', KEYS[1], 'archived_bytes')) or 0) then
  redis.call('HSET', KEYS[1], 'archived', position, 'archived_bytes', offset)
end

-- What must hold from the next request on does not wait for the stream process.
for _, id in ipairs(hidden) do
  redis.call('ZADD', prefix .. 'hidden', 'GT', offset, id)
end
if #document == 2 then
  redis.call('HSET', prefix .. 'documents', document[1], document[2])
elseif #document == 1 then
  redis.call('HDEL', prefix .. 'documents', document[1])
end
for i = 1, #merged, 2 do
  merge(merged[i], merged[i + 1])
end
for i = 1, #erased, 2 do
  forget(erased[i])
  redis.call('HSET', prefix .. 'erased', erased[i + 1], position)
  redis.call('HSET', prefix .. 'erasing', position .. ' ' .. erased[i + 1], erased[i])
end
if #hidden > 0 or #document > 0 or not head[1] then
  redis.call('SET', prefix .. 'revision', position)
end
return {position, repeats, head[1] and 0 or 1}
