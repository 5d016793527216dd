#!lua flags=allow-oom
-- Ends the deletion of a publisher. All that stays is its last position, above which a new one of that name begins.
local deleting = redis.call('HGET', key.head, 'deleting')
if deleting then
  redis.call('DEL', key.head, key.revision)
  redis.call('HSET', key.head, 'after', deleting)
end
