"""A counter in a file, under locks that were made, and used, before the host's workers started."""

import asyncio
import os
import time
from pathlib import Path

import onelock

COUNTER = Path(os.environ["COUNTER"])
lock = onelock.Client(os.environ["ONELOCK_URL"]).lock("counter")
async_lock = onelock.AsyncClient(os.environ["ONELOCK_URL"]).lock("counter")

with lock:
    pass


def record(seen):
    """Writes the count, and after it the pid of every process that has counted."""
    count, *pids = seen.split()
    COUNTER.write_text(" ".join([str(int(count) + 1), *{*pids, str(os.getpid())}]))


@lock
def increment():
    seen = COUNTER.read_text()
    time.sleep(0.002)
    record(seen)


def wsgi(environ, start_response):
    increment()
    start_response("204 No Content", [])
    return []


async def asgi(scope, receive, send):
    async with async_lock:
        seen = COUNTER.read_text()
        await asyncio.sleep(0.002)
        record(seen)
    await send({"type": "http.response.start", "status": 204})
    await send({"type": "http.response.body"})
