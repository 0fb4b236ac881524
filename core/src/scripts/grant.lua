-- Shared by acquire and claim. `owner`, `hold`, `token` and `min_hold_ms` may be absent or empty.
local gone, owner, hold = KEYS[4], KEYS[5], KEYS[6]
local id, ttl_ms, token, min_hold_ms = ARGV[1], ARGV[2], ARGV[5] or '', ARGV[6] or '0'

-- Takes a lock that is free or already ours, for `expiry_ms`. Returns the fence.
local function grant(now, expiry_ms)
  local granted = next_fence(now)
  local value = token == '' and id or token
  redis.call('SET', lock, value, 'PX', expiry_ms)
  if token ~= '' then
    redis.call('SET', owner, id, 'PX', expiry_ms)
  end
  if min_hold_ms ~= '0' then
    redis.call('SET', hold, value, 'PX', min_hold_ms)
  end
  return tonumber(granted)
end

