-- The queue is a sorted set. A waiter is "<mode> <hand-over ms> <inbox> <id>", scored by a number that never repeats:
-- the microsecond of its joining, unless the clock went back. It is alive within 4 s of that, or of its client's
-- heartbeat: "sub <inbox>" or "poll <inbox>", scored by "800" and the beat's millisecond, so behind every waiter.
local ALIVE_MS = 4000

-- The hand-over time, inbox, id and channel of a waiter, or nothing for a heartbeat.
local function parse(entry)
  local hand_over_ms, inbox, id = string.match(entry, '^%S+ (%d+) (%S+) (.+)')
  return hand_over_ms, inbox, id, id and string.match(KEYS[3], '^(.*){') .. 'inbox:' .. inbox
end

-- Hands the lock to the first live waiter, and returns its id. Returns false, and leaves the lock as it is, where nobody
-- is waiting or the turn is that of `me`.
local function serve(me)
  local queue, now = KEYS[2], nil
  while true do
    local first = redis.call('ZPOPMIN', queue)
    if not first[1] then
      return false
    end
    local hand_over_ms, inbox, waiter, notices = parse(first[1])
    if not waiter then
      -- Only heartbeats are left.
      redis.call('DEL', queue)
    end
    if not waiter or waiter == me then
      return false
    end
    now = now or clock()
    -- This is settled before the notice goes out, and a notice is never taken back: PUBLISH also reaches other nodes,
    -- whose subscribers it does not count. Where pub/sub is denied, the waiter's recheck finds the lock.
    local connected = redis.pcall('PUBSUB', 'NUMSUB', notices)[2] ~= 0
    local age_ms = (now - first[2]) / 1000
    local alive = connected and math.abs(age_ms) < ALIVE_MS
    if not alive then
      local beats = redis.call('ZMSCORE', queue, 'poll ' .. inbox, 'sub ' .. inbox)
      local silent_ms = now / 1000 - ((beats[1] or beats[2] or 8e15) - 8e15)
      -- A waiter that polls beats as it joins, so one that joined after the last beat had subscribed by then.
      local polls = beats[1] and not (age_ms >= 0 and age_ms + 1 < silent_ms)
      alive = (connected or polls) and silent_ms < ALIVE_MS
    end
    if alive then
      local granted = next_fence(now)
      redis.call('SET', KEYS[1], waiter, 'PX', hand_over_ms)
      redis.pcall('PUBLISH', notices, first[2] .. ' ' .. granted .. ' ' .. waiter)
      return waiter
    end
  end
end

