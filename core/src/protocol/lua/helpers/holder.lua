-- The id behind a lock's `value`, or that value where no id is known. The `owner` key counts only while it expires with
-- the lock, since other code may have deleted the lock and left it behind.
local function holder_of(lock, value, owner)
  local id = redis.call('GET', owner)
  if id and math.abs(redis.call('PTTL', owner) - redis.call('PTTL', lock)) < 100 then
    return id
  end
  return value
end
