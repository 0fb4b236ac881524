-- Leaves a marker, which turns away a copy of a request that arrives late.
local function mark(gone, value, marker_ms)
  -- After a delete, a script may write even when Redis is out of memory.
  redis.call('DEL', gone)
  redis.call('SET', gone, value, 'PX', marker_ms)
end
