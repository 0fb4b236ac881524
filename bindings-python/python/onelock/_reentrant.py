"""A lock that its owner may take again. The engine counts the levels, and only the outermost talks to Redis."""

from __future__ import annotations

import sys
from _thread import get_ident
from os import getpid

from ._errors import Busy, InvalidArgument, NotOwner
from ._native import Request

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any

    from ._client import BaseClient
    from ._lease import Lease
    from ._native import BaseLease, Operation
    from ._options import Duration


class BaseReentrantLock:
    """`RLock`'s arguments as lock options, and the lease of each owner."""

    def __init__(self, client: BaseClient, name: str, options: Mapping[str, object]) -> None:
        self._request = Request(client._engine, name, options)
        self._request._check()
        self._engine, self._leases, self._name, self._options = client._engine, client._reentered, name, options

    def _outermost(self, blocking: bool = True, timeout: Duration = -1) -> Operation[Any, Any]:
        options = dict(self._options)
        if not blocking or timeout != -1:
            if not blocking and timeout != -1:
                raise InvalidArgument("a non-blocking call takes no timeout", self._name)
            options.update(wait=timeout if blocking else 0, attempts=None, retry_delay=None)
        elif options.get("wait") is None and options.get("attempts") is None:
            options["wait"] = float("inf")
        return self._engine.acquire(self._name, options)

    def _lease_of(self, owner: int) -> Any:
        return self._leases.get((self._name, owner, getpid()))

    def _own(self, owner: int, lease: BaseLease) -> None:
        self._leases[self._name, owner, getpid()] = lease
        self._engine.enter(owner, lease)

    def _leave(self, owner: int) -> Any:
        """The lease, if that was the outermost level."""
        try:
            outermost = self._engine.leave(self._name, owner)
        except NotOwner:
            # A forked child may leave the levels that its parent entered. That lease's release does nothing here.
            for (name, its_owner, _), inherited in self._leases.copy().items():
                if (name, its_owner) == (self._name, owner):
                    return inherited
            raise
        return self._leases.pop((self._name, owner, getpid())) if outermost else None


def _owner() -> int:
    """This thread, or this greenlet: greenlets take turns in one thread whether or not gevent has patched it."""
    if (greenlet := sys.modules.get("greenlet")) and "gevent" in sys.modules:
        current = greenlet.getcurrent()
        return get_ident() if current.parent is None else id(current)
    return get_ident()


class ReentrantLock(BaseReentrantLock):
    """A lock with the interface of `threading.RLock`. All of a client's objects for one name count levels together.

    Like `RLock` it waits forever, unless it was made with `wait` or `attempts`.
    """

    __module__ = "onelock"

    @property
    def lease(self) -> Lease | None:
        """The lease, if this thread owns the lock."""
        lease: Lease | None = self._lease_of(_owner())
        return lease

    def acquire(self, blocking: bool = True, timeout: Duration = -1) -> bool:
        """Takes the lock, or goes one level deeper. Returns false if someone else kept it."""
        if not self._engine.reenter(self._name, owner := _owner()):
            try:
                self._own(owner, self._outermost(blocking, timeout).wait())
            except Busy:
                return False
        return True

    def release(self) -> None:
        """Leaves one level. The outermost frees the lock, and raises `Lost` if the lease ended first."""
        self.__exit__(None, None, None)

    def __enter__(self) -> Lease:
        if not self._engine.reenter(self._name, owner := _owner()):
            self._own(owner, self._outermost().wait().__enter__())
        lease: Lease = self._lease_of(owner)
        return lease

    def __exit__(self, kind: object, error: object, traceback: object) -> None:
        if lease := self._leave(_owner()):
            lease.__exit__(kind, error, traceback)
