"""The Python worker of the demo, the cross-language tests and the fault runs.

worker.py counter URL NAME FILE ROUNDS lock|nolock
worker.py hold URL NAME TTL_MS
worker.py contend URL NAME TTL_MS HOLD_MS
worker.py sms URL none|lock|once FIRST_EPOCH_SECOND TICKS OFFSET_MS
"""

import contextlib
import math
import re
import sys
import threading
import time
from collections.abc import Callable

import onelock


def say(line: str) -> None:
    sys.stdout.write(f"{line}\n")
    sys.stdout.flush()


def counter(locks: onelock.Client, name: str, path: str, rounds: str, mode: str) -> None:
    guard = contextlib.nullcontext() if mode == "nolock" else locks.lock(name, wait=math.inf)
    say("ready")
    sys.stdin.readline()
    for _ in range(int(rounds)):
        with guard, open(path, "r+b", buffering=0) as file:
            count = int(file.read())
            time.sleep(0.001)
            file.seek(0)
            file.write(b"%010d" % (count + 1))


def hold(locks: onelock.Client, name: str, ttl_ms: str) -> None:
    say("asking")
    try:
        with locks.lock(name, ttl=int(ttl_ms) / 1000, wait=math.inf) as lease:
            say(f"held {lease.fence} {lease.token}")
            sys.stdin.readline()
        say("released")
    except onelock.Lost:
        say("lost")


def contend(locks: onelock.Client, name: str, ttl_ms: str, hold_ms: str) -> None:
    until_closed = threading.Thread(target=sys.stdin.read)
    until_closed.start()
    say("ready")
    while until_closed.is_alive():
        try:
            with locks.lock(name, ttl=int(ttl_ms) / 1000, wait=2) as lease:
                start = time.monotonic_ns()
                if lease.held:
                    if int(hold_ms):
                        time.sleep(int(hold_ms) / 1000)
                    end = time.monotonic_ns()
                    say(f"grant {lease.fence} {start} {end if lease.held else start}")
        except onelock.Error as error:
            say("error " + re.sub(r"\B[A-Z]", r"_\g<0>", type(error).__name__).lower())


def sms(locks: onelock.Client, mode: str, first: str, ticks: str, offset_ms: str) -> None:
    def send(second: int) -> None:
        say(f"sent {second}")

    def send_under_lock(second: int) -> None:
        if lease := locks.try_acquire("send-sms"):
            with lease:
                send(second)

    jobs: dict[str, Callable[[int], None]] = {
        "none": send,
        "lock": send_under_lock,
        "once": locks.once("send-sms", cron="* * * * * *")(send),
    }
    for second in range(int(first), int(first) + int(ticks)):
        time.sleep(max(0, second + int(offset_ms) / 1000 - time.time()))
        jobs[mode](second)


if __name__ == "__main__":
    commands: dict[str, Callable[..., None]] = {"counter": counter, "hold": hold, "contend": contend, "sms": sms}
    if len(sys.argv) < 3 or sys.argv[1] not in commands:
        sys.exit(__doc__)
    commands[sys.argv[1]](onelock.Client(sys.argv[2]), *sys.argv[3:])
