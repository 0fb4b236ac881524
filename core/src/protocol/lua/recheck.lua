-- onelock recheck
-- Keeps the waiters of `inbox` alive, and serves the queue if the lock is free. Returns the standing of `oldest`, the
-- first of their entries. Any further arguments are entries to take out, because their callers do not wake.
local lock, queue, counter, owner = KEYS[1], KEYS[2], KEYS[3], KEYS[4]
local inbox, listening, oldest = ARGV[1], ARGV[2], ARGV[3]

--#include fence
--#include holder
--#include serve
--#include queue

local now = clock()
local value = redis.call('GET', lock)
-- Lapsed heartbeats go first: after a delete, a script may write even when Redis is out of memory.
redis.call('ZREMRANGEBYSCORE', queue, '8e15', string.format('800%.0f', now / 1000 - ALIVE_MS))
for index = 4, #ARGV do
  redis.call('ZREM', queue, ARGV[index])
end
if ARGV[4] then
  tidy(queue)
end
if redis.call('EXISTS', queue) == 1 then
  beat(queue, now, inbox, listening)
  redis.call('PEXPIRE', queue, '30000')
end
local holder = value and holder_of(lock, value, owner) or serve(lock, queue, counter) or ''
return standing(redis.call('ZSCORE', queue, oldest) or '0', lock, holder)
