"""Gives an asyncio loop its pump."""

import sys
import weakref
from asyncio import AbstractEventLoop
from contextvars import Context

from ._collector import collector
from ._native import Bell, Pump

_NEVER = 1e9


def attach(loop: AbstractEventLoop) -> Pump:
    """Called by the native module at a loop's first call. Only the loop may hold the pump: closing it frees both."""
    # A callback keeps its context alive, so give it an empty one in place of the calling task's.
    return Context().run(_attach, loop)


def _attach(loop: AbstractEventLoop) -> Pump:
    if sys.platform != "win32":
        try:
            pump = Pump()
            loop.add_reader(pump.descriptor, pump.turn)
            return pump
        except NotImplementedError:
            pass
    return _attach_by_bell(loop)


def _attach_by_bell(loop: AbstractEventLoop) -> Pump:
    """For loops that cannot watch a descriptor, as on Windows."""
    bell = Bell()
    pump = Pump(bell)
    loop.call_later(_NEVER, pump.turn)
    weakref.finalize(pump, bell.close).atexit = False
    _relay(bell, weakref.ref(loop), weakref.ref(pump))
    return pump


def _relay(bell: Bell, loop_ref: "weakref.ref[AbstractEventLoop]", pump_ref: "weakref.ref[Pump]") -> None:
    def turn() -> None:
        if pump := pump_ref():
            pump.turn()

    def rung(still_open: bool) -> None:
        if still_open and (loop := loop_ref()):
            try:
                loop.call_soon_threadsafe(turn)
            except RuntimeError:  # The loop has just been closed.
                return
            _relay(bell, loop_ref, pump_ref)

    collector("loops").watch(bell.next(), rung)
