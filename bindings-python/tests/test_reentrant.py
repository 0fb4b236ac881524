"""The locks shaped like `threading.RLock`."""

import asyncio
from concurrent.futures import ThreadPoolExecutor

import onelock
import pytest
from support import eventually, run_script, until


def elsewhere(function, *args, **kwargs):
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(function, *args, **kwargs).result()


def test_only_the_outermost_level_talks_to_redis(locks, redis):
    locks.acquire("a").release()
    redis("CONFIG", "RESETSTAT")
    lock = locks.reentrant("a")
    with lock as outer:
        with locks.reentrant("a") as inner:
            assert lock.acquire(blocking=False)
            lock.release()
            assert inner is outer is lock.lease is onelock.current_lease()
        assert redis("GET", "a") == outer.token
    assert (redis("GET", "a"), lock.lease, onelock.current_lease()) == (None, None, None)
    assert redis.scripts_run() == 2


def test_another_thread_is_kept_out_and_cannot_release(locks):
    lock = locks.reentrant("a")
    with lock:
        assert elsewhere(lock.acquire, False) is False
        assert elsewhere(lock.acquire, timeout=0.05) is False
        with pytest.raises(RuntimeError):
            elsewhere(lock.release)
        with pytest.raises(onelock.Busy):
            elsewhere(locks.reentrant("a", wait=0.05).__enter__)
    with pytest.raises(RuntimeError):
        lock.release()


def test_bad_arguments_are_value_errors_as_for_rlock(locks):
    for arguments in [(False, 1), (True, -2)]:
        with pytest.raises(ValueError, match="timeout"):
            locks.reentrant("a").acquire(*arguments)


def test_a_loss_surfaces_at_the_outermost_level(locks, redis):
    lock = locks.reentrant("a")
    assert lock.acquire() and lock.acquire()
    redis("DEL", "a")
    lock.release()
    with pytest.raises(onelock.Lost):
        lock.release()
    with lock as lease:
        assert redis("GET", "a") == lease.token


async def test_the_async_lock_belongs_to_a_task(alocks, redis):
    lock = alocks.reentrant("a")
    async with lock as outer:
        async with lock as inner:
            assert inner is outer is lock.lease
            assert await lock.acquire()
            await lock.release()
        assert await asyncio.create_task(lock.acquire(timeout=0.05)) is False
        with pytest.raises(RuntimeError):
            await asyncio.create_task(lock.release())
        assert redis("GET", "a") == outer.token
    assert redis("GET", "a") is None


async def test_a_loss_cancels_the_async_block_and_surfaces_at_the_outermost_level(alocks):
    lock = alocks.reentrant("a", max_hold=0.2)
    with pytest.raises(onelock.Lost):
        async with lock, lock:
            await asyncio.sleep(30)
    assert lock.lease is None


def test_reentering_a_lost_lease_is_lost_and_adds_no_level(locks):
    lock = locks.reentrant("a", max_hold=0.2)
    assert lock.acquire()
    until(lambda: not lock.lease.held)
    for reenter in [lock.acquire, lock.__enter__]:
        with pytest.raises(onelock.Lost):
            reenter()
    with pytest.raises(onelock.Lost):
        lock.release()
    assert lock.lease is None


async def test_reentering_a_lost_async_lease_is_lost_and_adds_no_level(alocks):
    lock = alocks.reentrant("a", max_hold=0.2)
    assert await lock.acquire()
    lease = lock.lease
    await eventually(lambda: not lease.held)
    for reenter in [lock.acquire, lock.__aenter__]:
        with pytest.raises(onelock.Lost):
            await reenter()
    with pytest.raises(onelock.Lost):
        await lock.release()
    assert lock.lease is None


async def test_a_task_that_acquires_through_wait_for_is_the_one_owner(alocks, redis):
    async def visit():
        assert await asyncio.wait_for(lock.acquire(), 60)
        inside.append(lock.lease)
        await asyncio.sleep(0.02)
        assert [lease.token for lease in inside] == [redis("GET", "a")]
        inside.pop()
        await lock.release()

    lock, inside = alocks.reentrant("a"), []
    await asyncio.gather(*(visit() for _ in range(5)))
    assert redis("GET", "a") is None


async def test_a_new_task_does_not_inherit_the_lock_of_one_that_has_ended(alocks):
    async def take():
        return await alocks.reentrant("a").acquire(blocking=False)

    taken = []
    for _ in range(20):
        taken.append(await asyncio.create_task(take()))
        await asyncio.sleep(0)
    assert taken.count(True) == 1


def test_a_new_thread_does_not_inherit_the_lock_of_one_that_has_ended(locks):
    assert [elsewhere(locks.reentrant("a").acquire, False) for _ in range(20)].count(True) == 1


@pytest.mark.parametrize("module", ["greenlet", "gevent"])
def test_a_new_greenlet_does_not_inherit_the_lock_of_one_that_has_ended(redis, module):
    source = f"""
        import greenlet, {module}
        lock = onelock.Client(URL).reentrant("a")
        print([greenlet.greenlet(lock.acquire).switch(False) for _ in range(20)].count(True))
    """
    assert run_script(redis.url, source) == ["1"]


def test_a_calls_own_limit_replaces_the_locks_wait_and_attempts(locks, redis):
    redis("SET", "a", "theirs")
    assert locks.try_acquire("a") is None
    redis("CONFIG", "RESETSTAT")
    lock = locks.reentrant("a", attempts=3, retry_delay=0.01)
    assert (lock.acquire(), redis.scripts_run()) == (False, 3)
    assert (lock.acquire(blocking=False), redis.scripts_run()) == (False, 4)
