-- With no shebang, a Redis that is out of memory refuses to hold a read and still lets one go.
-- Reads that wait for their page's article.
local reads, index, pages = key.waiting_reads, key.waiting_index, key.waiting_pages
local BY_TIME = 't'

local function by_page(page) return 'p' .. redis.sha1hex(page):sub(1, 16) end
local function by_user(user) return 'u' .. redis.sha1hex(user):sub(1, 16) end

-- The index is sorted by text: a prefix, then the id, which begins with the time of arrival.
local function ids(prefix, limit, from, to)
  local first, last = '[' .. prefix .. (from or ''), '(' .. prefix .. (to or '~')
  local found = redis.call('ZRANGE', index, first, last, 'BYLEX', 'LIMIT', 0, limit)
  for i, member in ipairs(found) do
    found[i] = member:sub(#prefix + 1)
  end
  return found
end

-- A read's page, the reader who sent it, the one whose it is after any merge, and the read. '' is nobody.
local function get(id)
  local packed = redis.call('HGET', reads, id)
  if packed then
    return cmsgpack.unpack(packed)
  end
end

local function put(id, page, sender, owner, read)
  redis.call('HSET', reads, id, cmsgpack.pack(page, sender, owner, read))
  redis.call('ZADD', index, 0, BY_TIME .. id, 0, by_page(page) .. id)
  if sender ~= '' then
    redis.call('ZADD', index, 0, by_user(sender) .. id, 0, by_user(owner) .. id)
  end
  redis.call('HINCRBY', pages, page, 1)
end

local function drop(id)
  local page, sender, owner = get(id)
  redis.call('HDEL', reads, id)
  redis.call('ZREM', index, BY_TIME .. id, by_page(page) .. id, by_user(sender) .. id, by_user(owner) .. id)
  if redis.call('HINCRBY', pages, page, -1) == 0 then
    redis.call('HDEL', pages, page)
  end
end

local function drop_all(found)
  for _, id in ipairs(found) do
    drop(id)
  end
  return #found
end

local function rows(found)
  for i, id in ipairs(found) do
    found[i] = {id, get(id)}
  end
  return found
end

local operation = arg.operation
if operation == 'hold' then
  put(arg.id, arg.page, arg.user, arg.user, blob(1))
  drop_all(ids(BY_TIME, math.max(0, math.min(2, redis.call('HLEN', reads) - arg.most))))
elseif operation == 'expire' then
  return drop_all(ids(BY_TIME, arg.limit, '', arg.before)) + drop_all(ids(BY_TIME, arg.limit, arg.after))
elseif operation == 'on page' then
  return rows(ids(by_page(arg.page), arg.limit))
elseif operation == 'of user' then
  return rows(ids(by_user(arg.user), -1))
elseif operation == 'settle' then
  for id, expected in pairs(arg.owners) do
    local _, _, owner = get(id)
    if owner == expected then
      drop(id)
    end
  end
elseif operation == 'forget' then
  for _, user in ipairs(arg.users) do
    drop_all(ids(by_user(user), -1))
  end
elseif operation == 'merge' then
  for _, merge in ipairs(arg.merges) do
    local user, into = unpack(merge)
    for _, id in ipairs(ids(by_user(user), -1)) do
      local page, sender, owner, read = get(id)
      if owner == user then
        drop(id)
        put(id, page, sender, into, read)
      end
    end
  end
end
