-- Shared by the scripts that can grant a lock. Their keys start with the lock, its queue and its slot's fence counter.
local lock, queue, fence = KEYS[1], KEYS[2], KEYS[3]

-- Redis's time in microseconds, as digits: Lua's own conversion to text would garble so large a number.
local function clock()
  local time = redis.pcall('TIME')
  if time.err then
    error('NOPERM onelock needs the TIME command; allow +time for this user', 0)
  end
  return time[1] .. string.sub('00000' .. time[2], -6)
end

-- max(previous + 1, now), as digits. The clock keeps fences growing when the counter is lost or has expired.
local function next_fence(now)
  local previous = redis.call('SET', fence, now, 'PX', '86400000', 'GET')
  if previous and tonumber(previous) >= tonumber(now) then
    now = string.format('%.0f', previous + 1)
    redis.call('SET', fence, now, 'KEEPTTL')
  end
  return now
end

