"""`lock` and `once` around functions of each kind."""

import asyncio
import gc
import inspect
from concurrent.futures import Future

import onelock
import pytest
from support import eventually, until


@pytest.fixture(params=["lock", "once"])
def guard(request):
    return lambda client: client.lock("a") if request.param == "lock" else client.once("a", every=60)


def test_a_function_runs_under_the_lock_and_keeps_its_signature(locks, redis, guard):
    @guard(locks)
    def add(left, *, right):
        """Adds."""
        assert redis("GET", "a") == onelock.current_lease().token
        return left + right

    assert add(1, right=2) == 3
    assert (add.__name__, add.__doc__, str(inspect.signature(add))) == ("add", "Adds.", "(left, *, right)")
    assert (redis("GET", "a"), onelock.current_lease()) == (None, None)


def test_a_function_that_raises_releases(locks, redis, guard):
    with pytest.raises(ZeroDivisionError):
        guard(locks)(lambda: 1 / 0)()
    assert (redis("GET", "a"), onelock.current_lease()) == (None, None)


def test_a_function_that_lost_its_lease_raises_lost(locks, redis, guard):
    with pytest.raises(onelock.Lost):
        guard(locks)(lambda: redis("DEL", "a"))()


@pytest.mark.parametrize("client", ["locks", "alocks"])
@pytest.mark.parametrize("hidden", [False, True], ids=["async def", "returns a coroutine"])
def test_the_lock_lasts_until_a_coroutine_ends(request, redis, guard, client, hidden):
    async def work():
        await asyncio.sleep(0.02)
        return redis("GET", "a") == onelock.current_lease().token

    guarded = guard(request.getfixturevalue(client))((lambda: work()) if hidden else work)
    assert asyncio.run(guarded()) is True
    assert redis("GET", "a") is None


@pytest.mark.parametrize("outcome", ["succeeded", "failed"])
def test_the_lock_lasts_until_a_returned_future_settles(locks, redis, outcome):
    future = Future()
    assert locks.once("a", every=60)(lambda: future)() is future
    assert redis("GET", "a") is not None
    future.set_result(1) if outcome == "succeeded" else future.set_exception(KeyError())
    until(lambda: redis("GET", "a") is None)
    assert locks.inspect("a").last_run.outcome == outcome


async def test_the_lock_lasts_until_a_task_that_an_async_function_returned_settles(alocks, redis, guard):
    async def start():
        return asyncio.create_task(finish.wait())

    finish = asyncio.Event()
    task = await guard(alocks)(start)()
    await asyncio.sleep(0.05)
    assert (task.done(), onelock.current_lease()) == (False, None)
    assert redis("GET", "a") is not None
    finish.set()
    await eventually(lambda: redis("GET", "a") is None)


def test_a_result_that_merely_can_be_awaited_is_returned_as_it_is(locks, redis, guard):
    class Query:
        def __await__(self):
            yield

    assert type(guard(locks)(Query)()) is Query
    assert redis("GET", "a") is None


@pytest.mark.filterwarnings("ignore:coroutine 'sleep' was never awaited")
def test_a_coroutine_that_is_never_run_strands_nothing(locks, redis, guard):
    guard(locks)(lambda: asyncio.sleep(0))().close()
    gc.collect()
    until(lambda: redis("GET", "a") is None)


async def test_losing_the_lease_cancels_an_async_job(alocks):
    with pytest.raises(onelock.Lost):
        await alocks.once("a", every=60, max_hold=0.2)(asyncio.sleep)(30)


def test_what_cannot_be_guarded_is_refused_when_declared(locks, guard):
    def generator():
        yield

    for thing in [generator, "text"]:
        with pytest.raises(TypeError):
            guard(locks)(thing)
    with pytest.raises(onelock.InvalidArgument):
        locks.lock("")(print)
