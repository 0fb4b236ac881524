-- The common cases come before the code that they do not need, so that they pay nothing for it.
local plainly_ours = not KEYS[4] and redis.pcall('GET', KEYS[1]) == ARGV[1]
if plainly_ours and redis.call('EXISTS', KEYS[2]) == 0 then
  return redis.call('DEL', KEYS[1])
end

