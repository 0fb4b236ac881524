"""Runs `make` once for each argument, several at a time. An argument is one or more goals, which run in turn.

Each prints one line when it ends, and leaves its output in build/logs. The output of those that failed comes last.
JOBS says how many run at once. An argument that starts with `--` is an option for every make.
"""

import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
LOGS = ROOT / "build" / "logs"
OPTIONS = [argument for argument in sys.argv[1:] if argument.startswith("--")]


def log_of(goals: str) -> Path:
    """Where the output of `goals` goes."""
    return LOGS / f"{goals.split()[0]}.log"


def make(goals: str) -> bool:
    """Whether all of `goals` succeeded."""
    start = time.monotonic()
    with log_of(goals).open("w") as log:
        command = ["make", "--no-print-directory", "--keep-going", *OPTIONS, *goals.split()]
        status = subprocess.call(command, cwd=ROOT, stdin=subprocess.DEVNULL, stdout=log, stderr=log)
    print(f"{'FAILED' if status else 'ok':<7}{time.monotonic() - start:5.0f} s  {goals}\n", end="", flush=True)
    return status == 0


def main() -> None:
    """Fails if any did."""
    lanes = [argument for argument in sys.argv[1:] if argument not in OPTIONS]
    # The suites mostly wait, so more of them run at once than there are cores.
    jobs = os.environ.get("JOBS") or str(3 * (os.cpu_count() or 1))
    if not lanes or not jobs.isdecimal() or int(jobs) == 0:
        sys.exit(__doc__)
    LOGS.mkdir(parents=True, exist_ok=True)
    print(f"Running {', '.join(lanes)}. The output is in {LOGS}.", flush=True)
    pool = ThreadPoolExecutor(int(jobs))
    try:
        failed = [goals for goals, passed in zip(lanes, pool.map(make, lanes), strict=True) if not passed]
    except KeyboardInterrupt:
        sys.exit("Interrupted.")
    finally:
        pool.shutdown(cancel_futures=True)
    for goals in failed:
        print(f"\n======== {goals} ========\n{log_of(goals).read_text(errors='replace')}", flush=True)
    if failed:
        sys.exit("\n".join(f"FAILED: make {goals} (see {log_of(goals)})" for goals in failed))


if __name__ == "__main__":
    main()
