-- The common case comes before the queue's code, so that it pays nothing for it.
if redis.call('EXISTS', lock, queue, gone) == 0 then
  return grant(clock(), ttl_ms)
end

