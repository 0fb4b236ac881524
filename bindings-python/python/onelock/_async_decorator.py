"""The part of `_decorator` that needs asyncio."""

import inspect
import weakref
from collections.abc import Awaitable, Callable

from ._async_lease import AsyncLease
from ._lazy import hold_until_settled, laziness
from ._native import BaseLease


async def run_under(lease: AsyncLease, work: Callable[[], object], cancel_on_lost: bool) -> object:
    """Calls `work`, and releases the lease once its result has settled."""
    lease._begin_block(cancel_on_lost)
    try:
        result = work()
        if inspect.isawaitable(result):
            result = await result
        lazy = laziness(result)
        # Async code that returns some other awaitable, such as an ORM's model or a pool, means it as a value.
        if lazy and lazy != "awaitable":
            result = hold_until_settled(lease, result, cancel_on_lost)
            lease._end_block(None)
            return result
    except BaseException as error:
        await lease.__aexit__(type(error), error, None)
        raise
    lease._end_block(None)
    await lease._finish("unknown" if lazy else "succeeded")
    return result


def finish_under(lease: BaseLease, work: Awaitable[object], cancel_on_lost: bool) -> Awaitable[object]:
    """Carries a lease over to the awaitable that a guarded function returned."""
    rest = run_under(AsyncLease(lease), lambda: work, cancel_on_lost)
    # A coroutine that is dropped or cancelled before its first step never reaches its `except`.
    weakref.finalize(rest, lambda: lease._finish("failed").close()).atexit = False
    return rest
