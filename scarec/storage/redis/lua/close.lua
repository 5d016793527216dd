#!lua flags=allow-oom
-- Starts the deletion of a publisher: from here on it has no keys and no lists, and takes no writes.
if redis.call('HEXISTS', key.head, 'deleting') == 0 then
  redis.call('UNLINK', key.head, key.log, key.deltas, key.newest_delta, key.checkpoint, key.catalogue, key.documents)
  redis.call('HSET', key.head, 'deleting', arg.position, 'generation', arg.generation)
  redis.call('SET', key.revision, 'deleting ' .. arg.position)
end
return redis.call('HGET', key.head, 'deleting')
