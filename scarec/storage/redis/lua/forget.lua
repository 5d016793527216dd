#!lua flags=allow-oom
-- Forgets the readers that a sweep has named, but for those who have come back since.
for n = 1, extras / 2 do
  local user, last_active = blob(2 * n - 1), blob(2 * n)
  if redis.call('ZSCORE', key.readers, user) == last_active then
    redis.call('DEL', extra(2 * n - 1), extra(2 * n))
    redis.call('ZREM', key.readers, user)
  end
end
