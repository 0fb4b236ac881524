import asyncio
import inspect

import onelock
import pytest
from support import Testbed


@pytest.hookimpl(tryfirst=True)
def pytest_pyfunc_call(pyfuncitem):
    """Runs each `async def` test on a new loop."""
    if not inspect.iscoroutinefunction(test := pyfuncitem.obj):
        return None
    asyncio.run(test(**{name: pyfuncitem.funcargs[name] for name in inspect.signature(test).parameters}))
    return True


@pytest.fixture
def redis():
    with Testbed("single") as server:
        yield server


@pytest.fixture
def locks(redis):
    with onelock.Client(redis.url) as client:
        yield client


@pytest.fixture
def alocks(redis):
    client = onelock.AsyncClient(redis.url)
    yield client
    asyncio.run(client.close())
