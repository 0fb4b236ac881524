"""Shows two faults and their cures, with real workers in five languages on a real Redis. Run by `make demo`."""

import math
import os
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

# Each server's scheduler fires this many milliseconds after the second, as clocks and load differ.
SERVERS = {"java": 0, "python": 100, "node": 200}
GUARDS = {"none": "no lock", "lock": "a plain lock", "once": "once"}
TICKS = 8
START_UP_SECONDS = 4

LANGUAGES = ("python", "node", "java", "c", "rust")
ROUNDS = 200


@contextmanager
def workers(calls: dict[str, list[object]]) -> Iterator[list["subprocess.Popen[str]"]]:
    """Starts a worker in each language with the given arguments, and leaves none behind."""
    with ExitStack() as running:
        processes = []
        for language, arguments in calls.items():
            command = [f"worker-{language}", *map(str, arguments)]
            process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
            processes.append(running.enter_context(process))
            running.callback(process.kill)
        yield processes


def output(worker: "subprocess.Popen[str]") -> str:
    """All that a worker prints, once it has ended well."""
    printed, _ = worker.communicate(timeout=120)
    if worker.returncode:
        sys.exit(f"{worker.args!r} exited with {worker.returncode}")
    return printed


def send_messages(url: str, guard: str) -> bool:
    """Runs the job on every server, prints what customers got, and tells whether each tick sent one message."""
    first = math.ceil(time.time()) + START_UP_SECONDS
    calls: dict[str, list[object]] = {
        language: ["sms", url, guard, first, TICKS, offset] for language, offset in SERVERS.items()
    }
    with workers(calls) as servers:
        sent = Counter(int(line.removeprefix("sent ")) for server in servers for line in output(server).splitlines())
    duplicates = sent.total() - len(sent)
    missed = sum(second not in sent for second in range(first, first + TICKS))
    print(f"   {GUARDS[guard]:<14}{sent.total():>9}{duplicates:>12}{missed:>14}", flush=True)
    return duplicates == missed == 0


def count(url: str, guard: str) -> bool:
    """Has every language add to one counter, prints the total, and tells whether no update was lost."""
    with tempfile.TemporaryDirectory() as folder:
        counter = Path(folder, "counter")
        counter.write_text("0" * 10)
        with workers({language: ["counter", url, "counter", counter, ROUNDS, guard] for language in LANGUAGES}) as team:
            for worker in team:
                if not worker.stdout or worker.stdout.readline() != "ready\n":
                    sys.exit(f"{worker.args!r} did not start")
            for worker in team:
                print("go", file=worker.stdin, flush=True)
            for worker in team:
                output(worker)
        total = int(counter.read_text())
    lost = ROUNDS * len(LANGUAGES) - total
    print(f"   {'the lock' if guard == 'lock' else 'no lock':<14}{total:>9}{lost:>14}", flush=True)
    return lost == 0


def main() -> None:
    """Fails if a guarded run went wrong."""
    url = os.environ["ONELOCK_URL"]

    print("\n1. Three servers (Java, Python, Node) fire the same job every second, 100 ms apart.")
    print(f"   It sends one text message, so {TICKS} ticks should send {TICKS}.\n")
    print(f"   {'with':<14}{'messages':>9}{'duplicates':>12}{'missed ticks':>14}", flush=True)
    exactly_once = {guard: send_messages(url, guard) for guard in GUARDS}
    print("\n   A plain lock is free again before the next server fires. `once` claims the tick itself.")

    print("\n2. Five workers (Python, Node, Java, C, Rust) read, change and write one counter.")
    print(f"   Each adds {ROUNDS}, so it should reach {ROUNDS * len(LANGUAGES)}.\n")
    print(f"   {'with':<14}{'counter':>9}{'lost updates':>14}", flush=True)
    complete = {guard: count(url, guard) for guard in ("nolock", "lock")}
    print()

    if not exactly_once["once"]:
        sys.exit("Wrong: under `once`, a tick was repeated or missed.")
    if not complete["lock"]:
        sys.exit("Wrong: an update was lost under the lock.")


if __name__ == "__main__":
    main()
