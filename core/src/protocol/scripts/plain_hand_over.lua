if plainly_ours then
  return serve() and 1 or redis.call('DEL', lock)
end

