-- onelock revoke
-- Takes a lock from its holder. It stays taken until its expiry, which is after the holder's deadline, unless `at_once`
-- is 1. A lock with no expiry gets `ttl_ms`.
-- Returns the holder's id or value, or '' if there was none. With that as `only`, it spares any other holder.
-- The marker keeps the answer, so that a repeat cannot revoke the next holder.
local lock, queue, counter, gone, owner, hold, _, below = unpack(KEYS)
local marker_ms, only, at_once, ttl_ms = ARGV[1], ARGV[2], ARGV[3] == '1', ARGV[4]

local answer = redis.call('GET', gone)
if answer then
  return answer
end

--#include fence
--#include holder
--#include serve
--#include marker
--#include taken

local value = redis.call('GET', lock)
answer = value and string.sub(value == '' and '-' or holder_of(lock, value, owner), 1, 400)
if not answer or (only ~= '' and only ~= answer) then
  mark(gone, '', marker_ms)
  return ''
end
mark(gone, answer, marker_ms)
note_taken(lock, counter, below)
redis.call('DEL', owner, hold)
if at_once then
  redis.call('DEL', lock)
  serve(lock, queue, counter)
elseif redis.call('PTTL', lock) >= 0 then
  redis.call('SET', lock, 'onelock:revoked', 'KEEPTTL')
else
  redis.call('SET', lock, 'onelock:revoked', 'PX', ttl_ms)
end
return answer
