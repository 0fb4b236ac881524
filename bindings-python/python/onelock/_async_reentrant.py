"""The reentrant lock for asyncio."""

from __future__ import annotations

from asyncio import current_task
from typing import TYPE_CHECKING

from ._async_lease import AsyncLease
from ._errors import Busy
from ._reentrant import BaseReentrantLock

if TYPE_CHECKING:
    from ._options import Duration


class AsyncReentrantLock(BaseReentrantLock):
    """`ReentrantLock` with `await` and `async with`. Its owner is a task; the tasks that one starts are not owners."""

    __module__ = "onelock"

    _cancel_on_lost: bool

    @property
    def lease(self) -> AsyncLease | None:
        """The lease, if this task owns the lock."""
        lease: AsyncLease | None = self._lease_of(id(current_task()))
        return lease

    async def acquire(self, blocking: bool = True, timeout: Duration = -1) -> bool:
        """Takes the lock, or goes one level deeper. Returns false if someone else kept it."""
        if not self._reenter(owner := id(current_task())):
            try:
                self._own(await self._outermost(blocking, timeout), owner)
            except Busy:
                return False
        return True

    async def release(self) -> None:
        """Leaves one level. The outermost frees the lock, and raises `Lost` if the lease ended first."""
        await self.__aexit__(None, None, None)

    async def __aenter__(self) -> AsyncLease:
        lease: AsyncLease | None = self._reenter(owner := id(current_task()))
        if lease is None:
            lease = await self._outermost()
            lease._begin_block(self._cancel_on_lost)
            self._own(lease, owner)
        return lease

    async def __aexit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if lease := self._close_block(id(current_task())):
            await lease.__aexit__(kind, error, traceback)
