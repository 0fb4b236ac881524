-- Says that the waiters of `inbox` are alive. `listening` is "sub" if it is subscribed, else "poll".
local function beat(now, inbox, listening)
  if redis.call('ZADD', KEYS[2], '800' .. string.sub(now, 1, -4), listening .. ' ' .. inbox) == 1 then
    redis.call('ZREM', KEYS[2], (listening == 'sub' and 'poll ' or 'sub ') .. inbox)
  end
end

local function leave(entry)
  if redis.call('ZREM', KEYS[2], entry) == 1 then
    tidy()
  end
end

