-- Ends the acquisition `id`, or with no `id` the one that stored `token`, and hands the lock to the next waiter.
-- `outcome` is how a tick's run ended, or "undo" for a grant that never reached its caller.
-- A `marker_ms` above 0 leaves a marker: it refuses a late acquire, and answers a repeated release by token.
-- Returns 1 if the lock was ours, -1 if it was revoked, else 0.
local gone, owner, hold, record = KEYS[4], KEYS[5], KEYS[6], KEYS[7]
local id, token, outcome, marker_ms, entry = ARGV[1], ARGV[2] or '', ARGV[3], ARGV[4] or '0', ARGV[5] or ''

local value = redis.pcall('GET', lock)
if type(value) == 'table' and not string.find(value.err, 'WRONGTYPE') then
  return value
end
local ours
if id == '' then
  if redis.call('EXISTS', gone) == 1 then
    return 1
  end
  ours = value == token
  id = ours and holder_of(value, owner)
else
  ours = owns(value, id, token, owner)
end

-- Each path starts by deleting, after which a script may write even when Redis is out of memory.
local free = not value
if ours then
  local kept_ms = outcome ~= 'undo' and hold and redis.call('GET', hold) == value and redis.call('PTTL', hold) or 0
  redis.call('DEL', lock, owner or lock, hold or lock)
  free = kept_ms <= 0
  if not free then
    redis.call('SET', lock, 'onelock:min-hold', 'PX', kept_ms)
    -- The first waiter asks again, and so learns of the earlier expiry.
    local _, _, waiter, notices = parse(redis.call('ZRANGE', queue, '0', '0')[1] or '')
    if waiter then
      redis.pcall('PUBLISH', notices, '0 0 ' .. waiter)
    end
  end
end
if entry ~= '' then
  redis.call('ZREM', queue, entry)
end
if marker_ms ~= '0' and id then
  redis.call('DEL', gone)
  redis.call('SET', gone, '', 'PX', marker_ms)
end
if record and id then
  close_run(record, id, outcome)
end
if free then
  serve()
end
tidy()
return ours and 1 or value == 'onelock:revoked' and -1 or 0
