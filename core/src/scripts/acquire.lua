-- Takes the lock, or else joins its queue (`listening` is "sub" or "poll") or leaves it ("no"). `seat` is the caller's
-- entry up to its id, or empty. Returns the fence, or {the entry's number or 0, the holder's ms left, the holder}.
local listening, seat = string.match(ARGV[3], '^(%S+) (.*)')
local entry = seat .. id

if redis.call('EXISTS', gone) == 1 then
  return {0, 0, ''}
end

local holder = redis.call('GET', lock)
if holder and owns(holder, id, token, owner) then
  -- A repeat. The caller counts its deadline from this request, so the expiry must be a full one from here.
  return grant(clock(), math.max(ttl_ms, redis.call('PTTL', lock)))
end
holder = holder or serve(id)
if not holder then
  return grant(clock(), ttl_ms)
end

local number = 0
if listening ~= 'no' then
  local now = clock()
  number = next_fence(now)
  if redis.call('ZADD', queue, 'NX', number, entry) == 0 then
    number = tonumber(redis.call('ZSCORE', queue, entry))
  end
  local inbox = string.match(seat, '^%S+ %d+ (%S+)')
  -- A new entry is its own heartbeat. But an old one must not say that the client polls, as it would never seem gone.
  if number ~= now or listening ~= 'sub' or redis.call('ZREM', queue, 'poll ' .. inbox) == 1 then
    beat(now, inbox, listening)
  end
  redis.call('PEXPIRE', queue, '30000')
elseif seat ~= '' then
  leave(entry)
end
return {number, redis.call('PTTL', lock), string.sub(holder, 1, 400)}
