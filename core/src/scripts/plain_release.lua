-- The common case comes before the rest of the code, so that it pays nothing for it.
local freed = false
if not KEYS[4] and redis.pcall('GET', KEYS[1]) == ARGV[1] then
  redis.call('DEL', KEYS[1])
  if redis.call('EXISTS', KEYS[2]) == 0 then
    return 1
  end
  freed = true
end

