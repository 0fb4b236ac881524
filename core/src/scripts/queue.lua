-- The queue is a sorted set. A waiter is "<mode> <hand-over ms> <inbox> <id>", scored by a number that never repeats.
-- Its client's heartbeat is "sub <inbox>" or "poll <inbox>", scored by minus the millisecond of its last beat.
local HEARTBEAT_MS = 4000

-- Says that the waiters of `inbox` are alive. `listening` is "sub" if it is subscribed, else "poll".
local function beat(now, inbox, listening)
  if redis.call('ZADD', queue, '-' .. string.sub(now, 1, -4), listening .. ' ' .. inbox) == 1 then
    redis.call('ZREM', queue, (listening == 'sub' and 'poll ' or 'sub ') .. inbox)
  end
  redis.call('PEXPIRE', queue, '30000')
end

local function first_waiters(count)
  return redis.call('ZRANGEBYSCORE', queue, '0', '+inf', 'LIMIT', '0', count)
end

local function leave(entry)
  if redis.call('ZREM', queue, entry) == 1 and not first_waiters('1')[1] then
    redis.call('DEL', queue)
  end
end

local function parse(entry)
  return string.match(entry, '^%S+ (%d+) (%S+) (.+)$')
end

local function channel(inbox)
  return string.match(fence, '^(.*)onelock:{%d+}:fence$') .. 'onelock:inbox:' .. inbox
end

-- Hands a free lock to the first live waiter, and returns its id. Returns false where the lock stays free: nobody is
-- waiting, or the turn is that of `me`.
local function serve(me)
  local now
  while true do
    local first = first_waiters('2')
    if not first[1] then
      return false
    end
    now = now or clock()
    local hand_over_ms, inbox, waiter = parse(first[1])
    local number, subscribed, polling = unpack(redis.call('ZMSCORE', queue, first[1], 'sub ' .. inbox, 'poll ' .. inbox))
    if first[2] then
      redis.call('ZREM', queue, first[1])
    else
      redis.call('DEL', queue)
    end
    if waiter == me then
      return false
    end
    if HEARTBEAT_MS - (subscribed or polling or 0) > tonumber(string.sub(now, 1, -4)) then
      -- This is settled before the notice goes out, and a notice is never taken back: PUBLISH also reaches other nodes,
      -- whose subscribers it does not count. Where pub/sub is denied, the waiter's recheck finds the lock.
      local notices = channel(inbox)
      if not subscribed or redis.pcall('PUBSUB', 'NUMSUB', notices)[2] ~= 0 then
        local granted = next_fence(now)
        redis.call('SET', lock, waiter, 'PX', hand_over_ms)
        redis.pcall('PUBLISH', notices, number .. ' ' .. granted .. ' ' .. waiter)
        return waiter
      end
      -- It had subscribed and its connection is gone, so all of that client's waiters are passed over.
      redis.call('ZREM', queue, 'sub ' .. inbox)
    end
  end
end

