-- Takes a lock from its holder. It stays taken until its expiry, which is after the holder's deadline, unless `at_once`
-- is 1. A lock with no expiry gets `ttl_ms`. The marker keeps a repeat from revoking the next holder.
-- Returns 1 if there was a holder, else 0.
local gone, owner, hold = KEYS[4], KEYS[5], KEYS[6]
local at_once, ttl_ms, marker_ms = ARGV[1] == '1', ARGV[2], ARGV[3]

if redis.call('EXISTS', gone) == 1 then
  return 1
end
if not redis.call('GET', lock) then
  return 0
end
local expires = redis.call('PTTL', lock) >= 0
redis.call('DEL', owner, hold)
redis.call('SET', gone, '', 'PX', marker_ms)
if at_once then
  redis.call('DEL', lock)
  serve()
elseif expires then
  redis.call('SET', lock, 'onelock:revoked', 'KEEPTTL')
else
  redis.call('SET', lock, 'onelock:revoked', 'PX', ttl_ms)
end
return 1
