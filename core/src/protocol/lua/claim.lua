-- onelock claim
-- Takes the lock for a tick that is still unclaimed. `kind` is "tick" (`given` is the scheduled time), "every" (`given`
-- is the period) or "delay" (`given` is the gap after the last run). Redis's time must be between the two bounds.
-- Returns {"granted", fence, tick, the tick before or -1}, {"claimed", the last run's fields}, {"ahead", ms, the id that
-- claimed}, {"early", ms to go}, {"running"} or {"skew", Redis's time}.
local lock, queue, counter, gone, owner, hold, record = unpack(KEYS)
local id, ttl_ms, kind, token, min_hold_ms = ARGV[1], ARGV[2], ARGV[3], ARGV[4], ARGV[5]
local given, early_ms, keep_ms = tonumber(ARGV[6]), tonumber(ARGV[7]), ARGV[8]
local earliest_ms, latest_ms, most_ahead_ms = tonumber(ARGV[9]), tonumber(ARGV[10]), tonumber(ARGV[11])

--#include fence
--#include grant
--#include owner
--#include serve
--#include record

if redis.call('EXISTS', gone) == 1 then
  return {'claimed'}
end
local now = clock()
local now_ms = math.floor(now / 1000)
if now_ms < earliest_ms or now_ms > latest_ms then
  return {'skew', now_ms}
end

local holder = redis.call('GET', lock)
local last = redis.call('HMGET', record, 'tick', 'by', 'started', 'ended', 'outcome')
local last_tick, last_by, last_ended = tonumber(last[1]), last[2], tonumber(last[4])
if last_by == id then
  -- A repeat of a claim that went through.
  if holder and not owns(holder, id, token, owner) then
    return {'running'}
  end
  local fence = next_fence(counter, now)
  grant(lock, id, math.max(ttl_ms, redis.call('PTTL', lock)), token, owner, min_hold_ms, hold)
  -- The tick before may have been restored since, so it does not show what this claim was judged by.
  return {'granted', fence, last_tick, -1}
end

local tick = kind == 'tick' and given or now_ms
local ahead_ms = last_tick and math.max(last_tick, kind == 'delay' and last_ended or 0) - now_ms
-- A record that is further ahead than any accepted clock could have put it stops nothing.
if last_tick and (ahead_ms <= most_ahead_ms or last_tick == tick) then
  local claimed = false
  if kind == 'tick' then
    claimed = tick <= last_tick
  elseif kind == 'every' then
    -- The due time follows from the period of this call, so a changed period takes effect at once.
    local due = last_tick + given
    claimed = now_ms < due - early_ms
    -- A call up to half a period late keeps the phase. A later one starts a new phase.
    tick = now_ms - due <= given / 2 and due or now_ms
  elseif not holder then
    if not last_ended then
      -- Its server died. All that is known of the end is that it was by now.
      close_run(record, last_by, 'lost')
    end
    local to_go_ms = (last_ended or now_ms) + given - now_ms
    if to_go_ms > 0 and to_go_ms <= early_ms then
      return {'early', to_go_ms}
    end
    claimed = to_go_ms > 0
  end
  if claimed then
    -- The record must last for as long as calls come that it has to turn away.
    if redis.call('PTTL', record) < keep_ms * 0.9 then
      redis.call('PEXPIRE', record, keep_ms)
    end
    -- Any caller may claim a tick a few seconds early, so a record that is only so far ahead is no news.
    local is_ahead = ahead_ms > math.max(early_ms, 5000) and (kind ~= 'tick' or last_tick > tick)
    return is_ahead and {'ahead', ahead_ms, last_by or ''} or {'claimed', last}
  end
end
if holder or serve(lock, queue, counter) then
  return {'running'}
end

local fence = next_fence(counter, now)
grant(lock, id, ttl_ms, token, owner, min_hold_ms, hold)
copy_run(record, '', 'before-')
redis.call('HDEL', record, 'ended')
redis.call('HSET', record, 'tick', string.format('%.0f', tick), 'by', id, 'started', string.format('%.0f', now_ms),
  'outcome', 'running')
redis.call('PEXPIRE', record, keep_ms)
return {'granted', fence, tick, last_tick or -1}
