-- Shared by acquire and claim. A caller with no token and no `min_hold` may leave out all from the fifth key and the
-- fourth argument on.
local gone, owner = KEYS[4], KEYS[5]
local id, ttl_ms, token = ARGV[1], ARGV[2], ARGV[4] or ''

-- Takes a lock that is free or already ours, for `expiry_ms`. Returns the fence.
local function grant(now, expiry_ms)
  local keys, args = KEYS, ARGV
  local own_token, min_hold_ms = args[4] ~= '' and args[4], args[5] ~= '0' and args[5]
  local granted, value = next_fence(now), own_token or args[1]
  redis.call('SET', keys[1], value, 'PX', expiry_ms)
  if own_token then
    redis.call('SET', keys[5], args[1], 'PX', expiry_ms)
  end
  if min_hold_ms then
    redis.call('SET', keys[6], value, 'PX', min_hold_ms)
  end
  return granted
end

