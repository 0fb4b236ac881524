"""Memory, threads, descriptors and keys stay flat. `make soak-python` runs this at full size."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from redis import Redis
from support import TRIES

ACQUIRES, CLIENTS = (1_000_000, 1000) if os.environ.get("ONELOCK_SOAK") else (max(2 * TRIES, 8000), 200)
SLOTS = 16_384


@pytest.mark.long
@pytest.mark.timeout(1800)
def test_nothing_grows_with_names_or_clients(redis):
    command = [sys.executable, Path(__file__).with_name("growth.py"), redis.url, str(ACQUIRES), str(CLIENTS)]
    growth = json.loads(subprocess.check_output(command))
    print(growth)
    for grown in growth.values():
        assert grown["kilobytes"] < 4096
        assert grown["objects"] < 1000
        assert grown["threads"] <= 0
        assert grown["descriptors"] <= 3
    with Redis.from_url(redis.url) as client:
        keyspace = client.info("keyspace")["db0"]
    assert keyspace["expires"] == keyspace["keys"] <= SLOTS
