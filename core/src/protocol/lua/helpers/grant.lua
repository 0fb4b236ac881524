-- Gives a lock that is free, or already its own, to the acquisition `id`. `token` is '' and `min_hold_ms` is '0' where
-- the caller has none, and then `owner` and `hold` are not used.
local function grant(lock, id, expiry_ms, token, owner, min_hold_ms, hold)
  local value = token ~= '' and token or id
  redis.call('SET', lock, value, 'PX', expiry_ms)
  if token ~= '' then
    redis.call('SET', owner, id, 'PX', expiry_ms)
  end
  if min_hold_ms ~= '0' then
    redis.call('SET', hold, value, 'PX', min_hold_ms)
  end
end
