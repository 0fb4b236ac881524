"""Cancellation and event loops."""

import asyncio
import gc
import math
import os
import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import onelock
import pytest
import uvloop
from support import PATIENCE, TRIES, eventually, until


class LoopWithoutReaders(asyncio.SelectorEventLoop):
    """Like the default loop of Windows."""

    def add_reader(self, *_):
        raise NotImplementedError


@pytest.fixture(params=[asyncio.SelectorEventLoop, uvloop.Loop, LoopWithoutReaders])
def new_loop(request):
    return request.param


@pytest.fixture
def run(new_loop):
    def run(coroutine):
        loop = new_loop()
        try:
            return loop.run_until_complete(coroutine)
        finally:
            loop.close()

    return run


async def count_up(locks, counter, tasks, rounds):
    shared = locks.lock("counter")

    async def worker():
        for _ in range(rounds):
            async with shared:
                seen = counter[0]
                await asyncio.sleep(0)
                counter[0] = seen + 1

    await asyncio.gather(*(worker() for _ in range(tasks)))


def test_loops_in_turn_share_a_client_and_free_their_descriptors(alocks, run):
    counter = [0]
    run(count_up(alocks, counter, 4, 5))
    gc.collect()
    before = len(os.listdir("/dev/fd"))
    for _ in range(20):
        run(count_up(alocks, counter, 4, 5))
    assert counter == [420]
    until(lambda: gc.collect() >= 0 and len(os.listdir("/dev/fd")) <= before + 4)


def test_loops_at_once_share_a_client(alocks, run):
    counter = [0]
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda _: run(count_up(alocks, counter, 4, 25)), range(3)))
    assert counter == [300]


def test_a_lease_outlives_the_loop_that_took_it(alocks, redis, run):
    lease = run(alocks.acquire("a"))
    assert redis("GET", "a") == lease.token
    run(lease.release())
    assert redis("GET", "a") is None


def test_closing_a_loop_ends_the_waits_left_on_it(alocks, locks, new_loop):
    with locks.lock("a"):
        loop = new_loop()
        loop.set_exception_handler(lambda *_: None)
        task = loop.create_task(alocks.acquire("a"))
        loop.run_until_complete(eventually(lambda: locks.inspect("a").waiters))
        loop.close()
        until(lambda: locks.inspect("a").waiters == 0)
        assert not task.done()


def test_losing_the_lease_cancels_the_block(alocks, redis, run):
    async def main():
        with pytest.raises(onelock.Lost) as lost:
            async with alocks.lock("a", ttl=1.5):
                redis("DEL", "a")
                await asyncio.sleep(30)
        assert isinstance(lost.value.__cause__, asyncio.CancelledError)
        assert lost.value.reason == "gone"
        assert getattr(asyncio.current_task(), "cancelling", int)() == 0
        await asyncio.sleep(0)

    run(main())


async def test_without_cancel_on_lost_the_block_finishes_first(alocks):
    finished = False
    with pytest.raises(onelock.Lost):
        async with alocks.lock("a", max_hold=0.2, cancel_on_lost=False) as lease:
            await eventually(lambda: not lease.held)
            await asyncio.sleep(0.1)
            finished = True
    assert finished


async def test_a_cancellation_from_outside_is_not_turned_into_lost(alocks):
    async def work():
        async with alocks.lock("a", max_hold=0.2):
            try:
                await asyncio.sleep(30)
            finally:
                task.cancel()

    task = asyncio.create_task(work())
    await asyncio.wait([task])
    assert task.cancelled() if hasattr(task, "uncancel") else isinstance(task.exception(), onelock.Lost)


async def test_a_loss_after_the_block_cancels_nothing(alocks, redis):
    async with alocks.lock("a") as lease:
        await lease.release()
        await asyncio.sleep(0.05)
    with pytest.raises(onelock.Lost):
        async with alocks.lock("a", max_hold=0.1) as lease:
            until(lambda: not lease.held)
    await asyncio.sleep(0.05)


async def test_a_timeout_around_an_acquire_leaves_the_queue(alocks):
    async with alocks.lock("a"):
        with pytest.raises(asyncio.TimeoutError):
            await asyncio.wait_for(alocks.acquire("a"), 0.1)
        assert alocks.stats().waiting == 0


async def test_a_task_cancelled_by_one_woken_just_before_it_holds_nothing(alocks, redis):
    async def take(name):
        async with alocks.lock(name):
            for task in tasks:
                task.cancel()

    await alocks.inspect("connected")
    tasks = [asyncio.create_task(take(f"name:{number}")) for number in range(20)]
    await asyncio.sleep(0)
    await asyncio.sleep(0)
    time.sleep(0.1)  # noqa: ASYNC251 (lets the replies arrive as one batch)
    await asyncio.wait(tasks)
    assert all(task.cancelled() for task in tasks)
    await eventually(lambda: redis.leftovers() == [] and alocks.stats().held == 0)


@pytest.mark.long
def test_acquires_cancelled_at_random_moments_leave_nothing(alocks, redis, run):
    chance = random.Random(1)
    reached = []

    async def take(name):
        async with alocks.lock(name, ttl=600, token=chance.choice([None, "own"])):
            reached.append(name)
            await asyncio.Event().wait() if chance.random() < 0.5 else None

    async def cancel_many():
        for _ in range(TRIES // 50):
            task = asyncio.create_task(take(f"name:{chance.randrange(30)}"))
            for _ in range(chance.randrange(8)):
                await asyncio.sleep(chance.choice([0, 0, 0, 0.001]))
            task.cancel()
            await asyncio.wait([task])
            assert task.cancelled() or task.result() is None

    async def cancel_holders():
        """On a slow machine, no other task may live to see its grant."""
        for number in range(5):
            task = asyncio.create_task(take(name := f"holder:{number}"))
            await eventually(lambda name=name: name in reached)
            task.cancel()
            await asyncio.wait([task])

    async def main():
        await asyncio.gather(cancel_holders(), *(cancel_many() for _ in range(50)))
        await eventually(lambda: redis.leftovers() == [])

    run(main())
    assert 0 < len(reached) < TRIES
    assert (alocks.stats().held, alocks.stats().waiting) == (0, 0)


async def test_a_blocked_loop_keeps_the_lease(alocks, redis):
    async with alocks.lock("a", ttl=2.5) as lease:
        time.sleep(4)  # noqa: ASYNC251
        assert redis("GET", "a") == lease.token


async def test_six_waiters_on_a_blocked_loop_delay_others_by_one_turn_in_all(alocks, locks):
    first = locks.acquire("a")
    waiters = [asyncio.create_task(alocks.acquire("a", wait=math.inf)) for _ in range(6)]
    await eventually(lambda: locks.inspect("a").waiters == alocks.stats().waiting == 6)
    # The loop is blocked from here until the next `await`. A turn that nobody takes lasts 5 s, so six would be 30 s.
    first.release()
    locks.acquire("a", wait=14).release()
    for waiter in asyncio.as_completed(waiters, timeout=PATIENCE):
        await (await waiter).release()


async def test_waiting_does_not_block_the_loop_while_redis_is_frozen(alocks, redis):
    with redis.frozen():
        waiter = asyncio.create_task(alocks.acquire("a"))
        await asyncio.sleep(0.1)
        assert not waiter.done()
    await (await waiter).release()


async def test_callbacks_run_on_the_loop_and_may_be_async(alocks):
    async def note(what):
        await asyncio.sleep(0)
        seen.add((type(what), threading.current_thread()))

    seen = set()
    alocks.on_event(note)
    lease = await alocks.acquire("a", max_hold=0.2)
    lease.on_lost(note)
    await eventually(lambda: len(seen) == 2)
    assert seen == {(onelock.Event, threading.main_thread()), (onelock.Lost, threading.main_thread())}


async def test_each_task_has_its_own_current_lease(alocks):
    async def work(name):
        async with alocks.lock(name) as outer:
            async with alocks.lock(f"{name}:inner") as inner:
                assert onelock.current_lease() is inner
            assert onelock.current_lease() is outer
        return onelock.current_lease()

    assert await asyncio.gather(work("a"), work("b")) == [None, None]


async def test_closing_an_async_generator_releases(alocks, redis):
    async def stream():
        async with alocks.lock("a"):
            yield

    generator = stream()
    await anext(generator)
    await generator.aclose()
    await eventually(lambda: redis("GET", "a") is None)


def test_a_task_that_is_abandoned_with_its_loop_leaves_its_block(alocks, redis):
    loop = asyncio.new_event_loop()

    async def hold():
        async with alocks.lock("a"):
            loop.stop()
            await loop.create_future()

    task = loop.create_task(hold())
    loop.run_forever()
    loop.close()
    assert alocks.stats().held == 1
    del task
    gc.collect()
    until(lambda: redis.leftovers() == [])
