"""What the thread driver and the task driver share. The requests are described in bench/runner/driver.py."""

import os
import socket
from collections.abc import Awaitable, Callable
from typing import NamedTuple

Cycle = Callable[[Callable[[], None]], object]
"""Takes one caller's lock, runs the given work, and releases."""

AsyncCycle = Callable[[], Awaitable[object]]


class Setup(NamedTuple):
    """The fields of an `open` request."""

    library: str
    kind: str
    url: str
    ca: str | None
    names: list[str]

    @classmethod
    def read(cls, fields: list[str]) -> "Setup":
        """Reads them."""
        library, kind, url, ca, name, callers = fields
        return cls(library, kind, url, None if ca == "-" else ca, [f"{name}:{i}" for i in range(int(callers))])


def floor_socket(url: str) -> socket.socket:
    """A bare connection to `redis://host:port`."""
    host, port = url.removeprefix("redis://").split(":")
    connection = socket.create_connection((host, int(port)))
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return connection


def floor_requests(name: str) -> tuple[bytes, bytes]:
    """SET NX and the release script for `name`, encoded."""

    def encode(*words: str) -> bytes:
        return "".join([f"*{len(words)}\r\n", *(f"${len(word)}\r\n{word}\r\n" for word in words)]).encode()

    script, token = os.environ["FLOOR_SCRIPT"], os.environ["FLOOR_TOKEN"]
    return encode("SET", name, token, "NX", "PX", "30000"), encode("EVALSHA", script, "1", name, token)


def redis_options(setup: Setup) -> dict[str, object]:
    """redis-py's quickest settings: RESP2, no timer on each read, and no pool between a caller and its socket."""
    options: dict[str, object] = {"protocol": 2, "socket_timeout": None}
    if setup.kind != "cluster":
        options["single_connection_client"] = True
    if setup.ca:
        options["ssl_ca_certs"] = setup.ca
    return options
