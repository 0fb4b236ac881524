-- Says that the waiters of `inbox` are alive. `listening` is "sub" if it is subscribed, else "poll".
local function beat(now, inbox, listening)
  if redis.call('ZADD', KEYS[2], '800' .. string.sub(now, 1, -4), listening .. ' ' .. inbox) == 1 then
    redis.call('ZREM', KEYS[2], (listening == 'sub' and 'poll ' or 'sub ') .. inbox)
  end
end

-- Deletes a queue that is left with only heartbeats. A plain hand-over leaves that to its waiter's release.
local function tidy()
  local first = redis.call('ZRANGE', KEYS[2], '0', '0')[1]
  if first and not string.find(first, '^%S+ %d+ ') then
    redis.call('DEL', KEYS[2])
  end
end

