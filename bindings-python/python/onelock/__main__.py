"""The `onelock` command."""

import signal
import sys

from ._native import command


def main() -> int:
    """Runs the command on this process's arguments and returns its exit status."""
    # Undo what Python did to signals, so that the command and its child behave as under the standalone program.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    if sys.platform != "win32":
        signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
    return command(["onelock", *sys.argv[1:]])


if __name__ == "__main__":
    sys.exit(main())
