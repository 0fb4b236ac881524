"""A lock that its owner may take again. The engine counts the levels, and only the outermost talks to Redis."""

from __future__ import annotations

from ._errors import Busy, InvalidArgument
from ._native import Exit, Levels, Request

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any

    from typing_extensions import Self

    from ._lease import Lease
    from ._native import Engine, Operation
    from ._options import Duration


class BaseReentrantLock(Levels):
    """`RLock`'s arguments as lock options."""

    _engine: Engine
    _name: str
    _options: Mapping[str, object]

    def __new__(cls, engine: Engine, name: str, options: Mapping[str, object]) -> Self:
        if options.get("wait") is None and options.get("attempts") is None:
            options = {**options, "wait": float("inf")}
        request = Request(engine, name, options)
        request._check()
        self = super().__new__(cls, request)
        self._engine, self._name, self._options = engine, name, options
        return self

    def _outermost(self, blocking: bool = True, timeout: Duration = -1) -> Operation[Any, Any]:
        if blocking and timeout == -1:
            return self._request._take()
        if not blocking and timeout != -1:
            raise InvalidArgument("a non-blocking call takes no timeout", self._name)
        limit = {"wait": timeout if blocking else 0, "attempts": None, "retry_delay": None}
        return self._engine.acquire(self._name, {**self._options, **limit})


class ReentrantLock(BaseReentrantLock):
    """A lock with the interface of `threading.RLock`. All of a client's objects for one name count levels together.

    Like `RLock` it waits forever, unless it was made with `wait` or `attempts`.
    """

    __module__ = "onelock"

    @property
    def lease(self) -> Lease | None:
        """The lease, if this thread owns the lock."""
        lease: Lease | None = self._lease_of()
        return lease

    def acquire(self, blocking: bool = True, timeout: Duration = -1) -> bool:
        """Takes the lock, or goes one level deeper. Returns false if someone else kept it."""
        depth = self._depth()
        try:
            self._descend(self._outermost(blocking, timeout))
        except Busy:
            return False
        except BaseException:
            # A signal's handler may run just as the level has been taken.
            self._return_to(depth)
            raise
        return True

    release = Levels._release
    __enter__ = Levels._enter
    __exit__ = Exit()
