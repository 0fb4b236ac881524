-- Whether `value`, read from the lock, belongs to the acquisition `id`. Callers may share a token, so that alone
-- proves nothing: the `owner` key decides. A lock that was handed over holds the id until its waiter swaps in the token.
local function owns(value, id, token, owner)
  return value == id or (value == token and token ~= '' and redis.call('GET', owner) == id)
end
