"""The locks shaped like `threading.RLock`."""

import asyncio
from concurrent.futures import ThreadPoolExecutor

import onelock
import pytest


def elsewhere(function, *args, **kwargs):
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(function, *args, **kwargs).result()


def test_only_the_outermost_level_talks_to_redis(locks, redis):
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
        with pytest.raises(ValueError, match="timeout|wait"):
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
