-- onelock restore
-- Makes sure that a job's record is no older than a run that the caller knows of. `ended` is '' if that is not known.
local record = KEYS[1]
local tick, by, started, ended, outcome, keep_ms = unpack(ARGV)

local function write(prefix)
  -- After a delete, a script may write even when Redis is out of memory.
  redis.call('HDEL', record, prefix .. 'ended')
  redis.call('HSET', record, prefix .. 'tick', tick, prefix .. 'by', by, prefix .. 'started', started,
    prefix .. 'outcome', outcome)
  if ended ~= '' then
    redis.call('HSET', record, prefix .. 'ended', ended)
  end
end

local found = redis.call('HMGET', record, 'tick', 'by', 'ended', 'before-tick')
if not found[1] or found[1] + 0 < tick + 0 or (found[2] == by and not found[3] and ended ~= '') then
  write('')
elseif found[2] ~= by and (tonumber(found[4]) or -1) < tick + 0 then
  -- The claim that is there may yet be rolled back, and must then fall back to this run.
  write('before-')
end
if redis.call('PTTL', record) < keep_ms + 0 then
  redis.call('PEXPIRE', record, keep_ms)
end
return 0
