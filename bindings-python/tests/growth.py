"""Prints how much a process grows over many acquires on distinct names, and over clients opened and closed.

growth.py URL ACQUIRES CLIENTS
"""

import asyncio
import gc
import itertools
import json
import os
import sys
import time
from pathlib import Path

import onelock

URL, ACQUIRES, CLIENTS = sys.argv[1], int(sys.argv[2]), int(sys.argv[3])
names = (f"name:{number}" for number in itertools.count())
locks, alocks = onelock.Client(URL), onelock.AsyncClient(URL)


def blocking(count):
    for name in itertools.islice(names, count):
        with locks.lock(name) as lease:
            lease.on_lost(print)


def concurrent(count):
    async def worker():
        for name in itertools.islice(names, count // 50):
            async with alocks.lock(name):
                pass

    async def main():
        await asyncio.gather(*(worker() for _ in range(50)))

    asyncio.run(main())


def clients(count):
    async def use():
        async with onelock.AsyncClient(URL) as client, client.lock("a"):
            pass

    for _ in range(count // 2):
        asyncio.run(use())
        with onelock.Client(URL) as client, client.lock("a"):
            client.on_event(lambda _, keeps=client: None)


def usage():
    gc.collect()
    return {
        "kilobytes": int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE") // 1024,
        "objects": sys.getallocatedblocks(),
        "threads": len(os.listdir("/proc/self/task")),
        "descriptors": len(os.listdir("/proc/self/fd")),
    }


def settled_usage():
    """Closed clients end their threads in the background."""
    last, now = None, usage()
    while last is None or (now["threads"], now["descriptors"]) != (last["threads"], last["descriptors"]):
        time.sleep(0.2)
        last, now = now, usage()
    return now


growth = {}
for work, count in [(blocking, ACQUIRES // 4), (concurrent, ACQUIRES * 3 // 4), (clients, CLIENTS)]:
    work(count // 5)
    before = settled_usage()
    work(count)
    growth[work.__name__] = {what: amount - before[what] for what, amount in settled_usage().items()}
print(json.dumps(growth))
