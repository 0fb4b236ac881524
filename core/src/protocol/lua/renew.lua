-- onelock renew
-- Makes a lock last at least `ttl_ms` more; 0 only checks. With no `id`, the token alone decides.
-- Returns 1 if the lock is ours, -1 if it was revoked, else 0. It never retakes a lock that is gone.
-- An extension by token returns the holder's id or value in place of 1.
local lock, owner = KEYS[1], KEYS[2]
local id, ttl_ms, token = ARGV[1], tonumber(ARGV[2]), ARGV[3] or ''

--#include owner

local value = redis.pcall('GET', lock)
if not (id == '' and value == token or id ~= '' and owns(value, id, token, owner)) then
  if type(value) == 'table' and not string.find(value.err, 'WRONGTYPE') then
    return value
  end
  return value == 'onelock:revoked' and -1 or 0
end

local left = ttl_ms > 0 and redis.call('PTTL', lock) or -1
if left >= 0 then
  -- It writes even when the expiry is long enough, because only a write makes the WAIT behind it mean anything.
  left = left > ttl_ms and left or ARGV[2]
  redis.call('PEXPIRE', lock, left)
  if owner then
    redis.call('PEXPIRE', owner, left)
  end
end
if id ~= '' or not owner then
  return 1
end

--#include holder

return string.sub(holder_of(lock, value, owner), 1, 400)
