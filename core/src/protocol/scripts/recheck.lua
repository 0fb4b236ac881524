-- Keeps all the waiters of `inbox` alive, and serves the queue if the lock is free. `oldest` is the first of them.
-- Returns "<the number of `oldest`, or 0 if it is not queued> <the holder's ms left> <the holder's id or value>".
local owner = KEYS[4]
local inbox, listening, oldest = ARGV[1], ARGV[2], ARGV[3]

local now = clock()
local holder = redis.call('GET', lock)
-- Lapsed heartbeats go first: a script that starts by deleting may go on when Redis is out of memory.
redis.call('ZREMRANGEBYSCORE', queue, '8e15', string.format('800%.0f', now / 1000 - ALIVE_MS))
if redis.call('EXISTS', queue) == 1 then
  beat(now, inbox, listening)
  redis.call('PEXPIRE', queue, '30000')
end
holder = holder and holder_of(holder, owner) or serve() or ''
return (redis.call('ZSCORE', queue, oldest) or '0') .. ' ' .. redis.call('PTTL', lock) .. ' ' .. string.sub(holder, 1, 400)
