-- Returns {the lock's value, its holder's id or value, its ms left, the number of waiters, the last run's fields}.
local lock, queue, owner, record = KEYS[1], KEYS[2], KEYS[3], KEYS[4]

local value = redis.call('GET', lock)
return {
  value,
  value and holder_of(value, owner),
  redis.call('PTTL', lock),
  redis.call('ZCOUNT', queue, '0', '(8e15'),
  redis.call('HMGET', record, 'tick', 'by', 'started', 'ended', 'outcome'),
}
