"""Gives the blocking client the async one's shape, so that the behaviour suite is written once."""

import asyncio
import functools
import inspect

import onelock

ASYNC_TWIN = {onelock.Client: onelock.AsyncClient, onelock.Lease: onelock.AsyncLease, onelock.Lock: onelock.AsyncLock}


def adapt(value):
    return Threaded(value) if type(value) in ASYNC_TWIN else value


async def in_thread(function, *args, **kwargs):
    return adapt(await asyncio.to_thread(function, *args, **kwargs))


class Threaded:
    def __init__(self, blocking):
        self.blocking = blocking

    def __getattr__(self, name):
        attribute = getattr(self.blocking, name)
        if inspect.iscoroutinefunction(getattr(ASYNC_TWIN[type(self.blocking)], name)):
            return functools.partial(in_thread, attribute)
        return attribute

    def lock(self, name, cancel_on_lost=False, **options):
        return Threaded(self.blocking.lock(name, **options))

    def once(self, name, **options):
        decorate = self.blocking.once(name, **options)
        return lambda job: functools.partial(in_thread, decorate(job))

    async def __aenter__(self):
        return await in_thread(self.blocking.__enter__)

    async def __aexit__(self, *error):
        return await in_thread(self.blocking.__exit__, *error)
