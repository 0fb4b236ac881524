"""Real servers and workers count under a lock that was made before their workers started."""

import os
import socket
import sys
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection
from pathlib import Path

import pytest
from celery import Celery
from support import PATIENCE, child, until

BATCH = 60


@pytest.fixture
def count_through(redis, locks, tmp_path):
    counter, log = tmp_path / "counter", tmp_path / "log"
    counter.write_text("0")
    settings = {"COUNTER": str(counter), "ONELOCK_URL": redis.url, "PYTHONPATH": str(Path(__file__).parent / "hosts")}

    def count_through(command, send, **options):
        """Sends batches until several processes have counted, and checks that no update was lost."""
        read, sent, pids = locks.lock("counter")(lambda: counter.read_text().split()), 0, []
        options.update(env={**os.environ, **settings, "HOME": str(tmp_path)}, cwd=tmp_path)
        with (
            log.open("w") as output,
            child([sys.executable, "-m", *command.split()], stdout=output, stderr=output, **options),
        ):
            while len(pids) < 2:
                send()
                sent += BATCH
                until(lambda sent=sent: int(read()[0]) >= sent)
                count, *pids = read()
                assert int(count) == sent
        assert "Traceback" not in log.read_text()

    yield count_through
    print(log.read_text())


@pytest.mark.parametrize(
    "command",
    [
        "gunicorn --preload --workers 3 --bind fd://{} counter_app:wsgi",
        "gunicorn --preload --workers 3 --bind fd://{} --worker-class gevent counter_app:wsgi",
        "uvicorn --workers 2 --fd {} --lifespan off --loop uvloop counter_app:asgi",
    ],
    ids=["gunicorn sync", "gunicorn gevent", "uvicorn"],
)
def test_a_web_server_loses_no_update(count_through, command):
    def request(_):
        connection = HTTPConnection(*listener.getsockname(), timeout=2 * PATIENCE)
        connection.request("POST", "/")
        status = connection.getresponse().status
        connection.close()
        return status

    def send():
        assert set(pool.map(request, range(BATCH))) == {204}

    with socket.create_server(("127.0.0.1", 0)) as listener, ThreadPoolExecutor(8) as pool:
        count_through(command.format(listener.fileno()), send, pass_fds=[listener.fileno()])


def test_a_celery_prefork_worker_loses_no_update(count_through, redis):
    command = "celery --app counter_tasks worker --pool prefork --concurrency 3 --without-mingle --without-gossip"
    with Celery(broker=redis.url) as app:
        count_through(command, lambda: [app.send_task("increment") for _ in range(BATCH)])
