-- The witness's text, and whether it is kept in a ledger. There it is the last member, behind an "x".
local function read_witness(witness, ledger)
  local last = redis.call('ZRANGE', ledger, '-1', '-1')[1]
  if last and string.sub(last, 1, 2) == 'x ' then
    return string.sub(last, 3), true
  end
  return redis.call('GET', witness), false
end
