#!lua flags=allow-oom
-- Takes entries out of a history, each as often as it is given. The first `arg.compared` bytes identify an entry.
local history, unwanted, kept = redis.call('GET', extra(1)) or '', {}, {}
for i = 1, #blob(1), arg.compared do
  local entry = blob(1):sub(i, i + arg.compared - 1)
  unwanted[entry] = (unwanted[entry] or 0) + 1
end
for i = 1, #history, arg.size do
  local entry = history:sub(i, i + arg.compared - 1)
  if (unwanted[entry] or 0) > 0 then
    unwanted[entry] = unwanted[entry] - 1
  else
    kept[#kept + 1] = history:sub(i, i + arg.size - 1)
  end
end
if #kept > 0 then
  redis.call('SET', extra(1), table.concat(kept))
else
  redis.call('DEL', extra(1))
end
