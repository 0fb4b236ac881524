"""The recipe of docs/migration-python.md: one function on redis-py's Lock, and the same on onelock."""

import onelock
from redis.exceptions import LockError


def ship_with_redis_py(client, order, ship):
    try:
        with client.lock(f"order:{order}", timeout=30, blocking_timeout=5):
            ship(order)
    except LockError:
        return False
    return True


def ship_with_onelock(locks, order, ship):
    try:
        with locks.lock(f"order:{order}", ttl=30, wait=5):
            ship(order)
    except (onelock.Busy, onelock.Lost):
        return False
    return True
