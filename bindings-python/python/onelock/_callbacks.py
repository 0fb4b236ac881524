"""Runs users' callbacks so that a slow or failing one harms no other."""

from __future__ import annotations

import threading

from ._collector import collector
from ._errors import Lost, WrongType

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import TypeVar

    from ._native import BaseLease

    T = TypeVar("T")

_COROUTINE_FLAG = 0x80  # inspect.CO_COROUTINE, without the cost of importing inspect


def any_function(callback: Callable[[T], object]) -> Callable[[T], object]:
    """Refuses now what would fail only when it is called."""
    if not callable(callback):
        raise WrongType(f"callback must be a function, not {type(callback).__name__}")
    return callback


def plain_function(callback: Callable[[T], object]) -> Callable[[T], object]:
    """Also refuses an `async def`, which nothing would await."""
    if (code := getattr(callback, "__code__", None)) and code.co_flags & _COROUTINE_FLAG:
        raise WrongType("an async callback needs an AsyncClient and a running event loop")
    return any_function(callback)


def call_logging_errors(callback: Callable[[T], object], argument: T) -> None:
    """Calls `callback`, and logs what it raises."""
    try:
        callback(argument)
    except (Exception, SystemExit):
        import logging

        logging.getLogger("onelock").exception("callback %r failed", callback)


def on_lost_in_thread(lease: BaseLease, callback: Callable[[Lost], object]) -> None:
    """Calls `callback` on a new thread when `lease` is lost."""
    plain_function(callback)

    def ended(loss: Lost | None) -> None:
        if loss is None:
            return
        try:
            threading.Thread(
                target=call_logging_errors, args=(callback, loss), name="onelock-lost", daemon=True
            ).start()
        except RuntimeError:  # No thread is to be had, and the holder must still be told.
            call_logging_errors(callback, loss)

    collector("losses").watch(lease._lost(), ended)
