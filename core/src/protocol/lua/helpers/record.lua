-- A job's record is a hash of these fields, with times in epoch milliseconds. The run before the last is kept under
-- "before-" and the same names, so that a claim can be rolled back.
local FIELDS = {'tick', 'by', 'started', 'ended', 'outcome'}

-- Copies one run's fields over another's, or only clears them where the first has none.
local function copy_run(record, from, to)
  for _, field in ipairs(FIELDS) do
    local value = redis.call('HGET', record, from .. field)
    if value then
      redis.call('HSET', record, to .. field, value)
    else
      redis.call('HDEL', record, to .. field)
    end
  end
end

-- Records how the run that `id` claimed has ended, or takes the claim back.
local function close_run(record, id, outcome)
  local run = redis.call('HMGET', record, 'by', 'outcome')
  if run[1] ~= id or run[2] ~= 'running' then
    return
  end
  redis.call('HDEL', record, 'ended')
  if outcome == 'undo' then
    copy_run(record, 'before-', '')
  else
    redis.call('HSET', record, 'outcome', outcome, 'ended', string.format('%.0f', math.ceil(clock() / 1000)))
  end
end
