-- Redis's time in microseconds, as digits: Lua's own conversion to text would garble so large a number.
local function clock()
  local time = redis.pcall('TIME')
  if time.err then
    error('NOPERM onelock needs the TIME command; allow +time for this user', 0)
  end
  local micros = time[2]
  return time[1] .. (#micros == 6 and micros or string.sub('00000' .. micros, -6))
end

-- max(previous + 1, now), as digits. The clock keeps fences growing when the counter is lost or has expired.
local function next_fence(counter, now)
  local previous = redis.call('SET', counter, now, 'PX', '86400000', 'GET')
  -- Digits of one length compare as text, which is cheaper than as numbers.
  if previous and not (#previous == #now and previous < now) then
    now = string.format('%.0f', math.max(previous + 1, now))
    redis.call('SET', counter, now, 'KEEPTTL')
  end
  return now
end
