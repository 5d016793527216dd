#!lua flags=allow-oom
-- Starts a rebuild: drops what is derived from the log and sets the documents, unless the archive lacks an entry.
local prefix, archived = ARGV[1], ARGV[2]
if (redis.call('HGET', KEYS[1], 'logged') or '0-0') ~= archived then
  return 0
end

redis.call('UNLINK', KEYS[1], prefix .. 'deltas', prefix .. 'newest-delta', prefix .. 'base')
redis.call('UNLINK', prefix .. 'catalogue', prefix .. 'changed-hours')
redis.call('XTRIM', prefix .. 'log', 'MAXLEN', 0)
redis.call('ZREMRANGEBYSCORE', prefix .. 'hidden', '-inf', '(+inf')
redis.call('HSET', KEYS[1], 'rebuilding', 1)
for i = 3, #ARGV, 2 do
  if ARGV[i + 1] == '' then
    redis.call('HDEL', prefix .. 'documents', ARGV[i])
  else
    redis.call('HSET', prefix .. 'documents', ARGV[i], ARGV[i + 1])
  end
end
return 1
