-- Takes the lock for a tick that is still unclaimed. `kind` is "tick" (`given` is the scheduled time), "every" (`given`
-- is the period) or "delay" (`given` is the gap after the last run). Redis's time must be between the two bounds.
-- Returns {"granted", fence, tick}, {"claimed"}, {"early", ms to go}, {"running"} or {"skew", Redis's time}, padded with 0.
local record = KEYS[7]
local kind, given, allowance_ms = ARGV[3], tonumber(ARGV[6]), tonumber(ARGV[7])
local keep_ms, earliest_ms, latest_ms = ARGV[8], tonumber(ARGV[9]), tonumber(ARGV[10])

if redis.call('EXISTS', gone) == 1 then
  return {'claimed', 0, 0}
end
local now = clock()
local now_ms = math.floor(now / 1000)
if now_ms < earliest_ms or now_ms > latest_ms then
  return {'skew', now_ms, 0}
end

local holder = redis.call('GET', lock)
local last = redis.call('HMGET', record, 'tick', 'by', 'ended')
if last[2] == id then
  -- A repeat of a claim that went through.
  if holder and not owns(holder, id, token, owner) then
    return {'running', 0, 0}
  end
  return {'granted', grant(now, math.max(ttl_ms, redis.call('PTTL', lock))), tonumber(last[1])}
end

local tick = kind == 'tick' and given or now_ms
if last[1] and kind == 'tick' then
  if tick <= tonumber(last[1]) then
    return {'claimed', 0, 0}
  end
elseif last[1] and kind == 'every' then
  -- The due time follows from the period of this call, so a changed period takes effect at once.
  local due = last[1] + given
  if now_ms < due - allowance_ms then
    return {'claimed', 0, 0}
  end
  tick = math.max(due, now_ms)
elseif last[1] and not holder then
  if not last[3] then
    -- Its server died. All that is known of the end is that it was by now.
    close_run(record, last[2], 'lost')
  end
  local early_ms = (last[3] or now_ms) + given - now_ms
  if early_ms > 0 then
    return {early_ms <= allowance_ms and 'early' or 'claimed', early_ms, 0}
  end
end
if holder or serve() then
  return {'running', 0, 0}
end

local granted = grant(now, ttl_ms)
copy_run(record, '', 'before-')
redis.call('HDEL', record, 'ended')
redis.call('HSET', record, 'tick', string.format('%.0f', tick), 'by', id, 'started', string.format('%.0f', now_ms),
  'outcome', 'running')
redis.call('PEXPIRE', record, keep_ms)
return {'granted', granted, tick}
