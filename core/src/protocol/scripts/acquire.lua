-- Takes the lock, or else joins its queue (`listening` is "sub" or "poll") or leaves it ("no"). `seat` is the caller's
-- entry up to its id, or empty. Returns the fence, or "<the entry's number or 0> <the holder's ms left> <the holder>".
local listening, seat = string.match(ARGV[3], '^(%S+) (.*)')
local entry = seat .. id

if redis.call('EXISTS', gone) == 1 then
  return '0 0 '
end

local holder = redis.call('GET', lock)
if holder and owns(holder, id, token, owner) then
  tidy()
  -- A repeat. The caller counts its deadline from this request, so the expiry must be a full one from here.
  return grant(clock(), math.max(ttl_ms, redis.call('PTTL', lock)))
end
holder = holder or serve(id)
if not holder then
  tidy()
  return grant(clock(), ttl_ms)
end

local number = '0'
if listening ~= 'no' then
  local now = clock()
  number = next_fence(now)
  if redis.call('ZADD', queue, 'NX', number, entry) == 0 then
    number = redis.call('ZSCORE', queue, entry)
  end
  -- A new entry of a subscriber is its own heartbeat.
  if number ~= now or listening ~= 'sub' then
    beat(now, string.match(seat, '^%S+ %d+ (%S+)'), listening)
  end
  redis.call('PEXPIRE', queue, '30000')
elseif seat ~= '' then
  redis.call('ZREM', queue, entry)
  tidy()
end
return number .. ' ' .. redis.call('PTTL', lock) .. ' ' .. string.sub(holder, 1, 400)
