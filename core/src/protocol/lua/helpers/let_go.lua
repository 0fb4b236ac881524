-- Takes a lock that stores `value` from its holder, and returns whether it is free now. It stays taken for what is left
-- of a `min_hold`, unless that is `waived`.
local function let_go(lock, queue, counter, owner, hold, value, waived)
  local kept_ms = not waived and hold and redis.call('GET', hold) == value and redis.call('PTTL', hold) or 0
  -- After a delete, a script may write even when Redis is out of memory.
  redis.call('DEL', lock, owner or lock, hold or lock)
  if kept_ms <= 0 then
    return true
  end
  redis.call('SET', lock, 'onelock:min-hold', 'PX', kept_ms)
  -- The first waiter is told to ask again, and so learns of the earlier expiry.
  local _, _, waiter, channel = parse(redis.call('ZRANGE', queue, '0', '0')[1] or '', counter)
  if waiter then
    redis.pcall('PUBLISH', channel, '0 0 ' .. waiter)
  end
  return false
end
