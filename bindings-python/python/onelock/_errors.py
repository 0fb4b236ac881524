"""The exceptions."""


class Error(Exception):
    """The base of every error that onelock raises. Its text gives the cause, and never a password."""

    __module__ = "onelock"

    name: str | None
    """The lock's name, if the error is about one."""

    reason: str | None
    """For `Lost`, why: expired, unreachable, gone, revoked, max_hold, released or forked."""

    def __init__(self, message: str = "", name: str | None = None, reason: str | None = None) -> None:
        super().__init__(message)
        self.name = name
        self.reason = reason


class Busy(Error):
    """Someone else held the lock for the whole wait."""

    __module__ = "onelock"


class Lost(Error):
    """The lease ended before its holder released it."""

    __module__ = "onelock"


class Unavailable(Error):
    """Redis did not answer, or replicas did not acknowledge, in time."""

    __module__ = "onelock"


class Rejected(Error):
    """Redis refused: a password, an ACL, no memory, read-only, or a key of another type."""

    __module__ = "onelock"


class InvalidArgument(Error, ValueError):
    """A name, duration, URL, schedule or other argument cannot be used."""

    __module__ = "onelock"


class Closed(Error):
    """The client was closed."""

    __module__ = "onelock"


class WrongType(InvalidArgument, TypeError):
    """An argument of the wrong type or an unknown keyword, for which Python code expects a TypeError."""


class NotOwner(InvalidArgument, RuntimeError):
    """A reentrant lock released by another than its owner, for which `threading.RLock` raises a RuntimeError."""
