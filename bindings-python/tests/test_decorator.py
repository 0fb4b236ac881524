"""`lock` and `once` around functions of each kind."""

import asyncio
import contextlib
import gc
import inspect
import io
import itertools
from concurrent.futures import Future
from unittest.mock import MagicMock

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


class Query:
    """Does its work when it is awaited, as an ORM's query does."""

    def __await__(self):
        yield from asyncio.sleep(0).__await__()
        return onelock.current_lease().held


@pytest.mark.parametrize("client", ["locks", "alocks"])
def test_the_lock_lasts_until_a_returned_awaitable_has_been_awaited(request, redis, guard, client):
    async def main():
        return await guarded()

    guarded = guard(request.getfixturevalue(client))(lambda: Query())
    assert asyncio.run(main()) is True
    assert redis("GET", "a") is None


def generator():
    yield


async def async_generator():
    yield


ON_DEMAND = {
    "generator": generator,
    "async generator": async_generator,
    "generator expression": lambda: (print(each) for each in "ab"),
    "map": lambda: map(print, "ab"),
    "itertools": lambda: itertools.chain(generator()),
    "context manager": contextlib.contextmanager(generator),
    "async context manager": contextlib.asynccontextmanager(async_generator),
}


@pytest.mark.parametrize("lazy", ON_DEMAND)
async def test_a_result_that_works_only_when_it_is_read_is_refused(locks, alocks, redis, lazy):
    async def returns_it():
        return ON_DEMAND[lazy]()

    for name in ["plain", "async"]:
        with pytest.raises(onelock.InvalidArgument, match="after the release"):
            if name == "plain":
                locks.once(name, every=60)(lambda: ON_DEMAND[lazy]())()
            else:
                await alocks.once(name, every=60)(returns_it)()
        info = locks.inspect(name)
        assert (info.holder, info.last_run.outcome, onelock.current_lease()) == (None, "failed", None)


def test_a_finished_result_that_can_be_iterated_is_returned_as_it_is(locks, redis):
    for result in [[1], range(2), iter([1]), io.StringIO("text"), MagicMock()]:
        assert locks.lock("a")(lambda same: same)(result) is result
        assert redis("GET", "a") is None


async def test_a_run_whose_end_cannot_be_seen_is_not_a_success(locks, alocks):
    async def returns_a_query():
        return Query()

    assert type(await alocks.once("awaitable", every=60)(returns_a_query)()) is Query
    locks.once("future", every=60)(Future)().set_result(generator())
    for name in ["awaitable", "future"]:
        until(lambda name=name: locks.inspect(name).holder is None)
        assert locks.inspect(name).last_run.outcome == "unknown"


def test_a_claimed_tick_is_recorded_as_its_block_ended(locks):
    with locks.claim_tick("returns", every=60):
        pass
    with pytest.raises(KeyError), locks.claim_tick("raises", every=60):
        raise KeyError
    locks.once("cancelled", every=60)(Future)().cancel()
    until(lambda: locks.inspect("cancelled").holder is None)
    outcomes = [locks.inspect(name).last_run.outcome for name in ["returns", "raises", "cancelled"]]
    assert outcomes == ["succeeded", "failed", "failed"]


@pytest.mark.filterwarnings("ignore:coroutine 'sleep' was never awaited")
def test_a_coroutine_that_is_never_run_strands_nothing(locks, redis, guard):
    guard(locks)(lambda: asyncio.sleep(0))().close()
    gc.collect()
    until(lambda: redis("GET", "a") is None)


async def test_losing_the_lease_cancels_an_async_job(alocks):
    with pytest.raises(onelock.Lost):
        await alocks.once("a", every=60, max_hold=0.2)(asyncio.sleep)(30)


def test_what_cannot_be_guarded_is_refused_when_declared(locks, guard):
    for thing in [generator, async_generator, "text"]:
        with pytest.raises(TypeError):
            guard(locks)(thing)
    with pytest.raises(onelock.InvalidArgument):
        locks.lock("")(print)
