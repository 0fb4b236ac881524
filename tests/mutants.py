"""Takes each safety rule out of a copy of the engine in turn, and shows that its tests and the checker then fail.

Usage: mutants.py [RULE ...]. A rule is named for its module in tests/tests/engine/rules.rs.
"""

import os
import re
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parent.parent
COPY = ROOT / "build" / "mutants"
# The checker stops at the first seed that fails.
SEEDS = "0..1000"


class Edit(NamedTuple):
    """Replaces the one occurrence of `old` in a file under core/src."""

    file: str
    old: str
    new: str


MUTANTS: list[tuple[str, str, list[Edit]]] = [
    (
        "ids_are_compared_not_tokens",
        "a matching token is taken for ownership",
        [Edit("scripts/owns.lua", " and redis.call('GET', owner) == id", "")],
    ),
    (
        "a_repeated_acquire_restores_the_ttl",
        "a repeated acquire leaves the expiry as it is",
        [Edit("scripts/acquire.lua", "math.max(ttl_ms, redis.call('PTTL', lock))", "redis.call('PTTL', lock) + 1")],
    ),
    (
        "only_a_release_shortens_an_expiry",
        "a renewal and a repeated acquire set the expiry to the ttl",
        [
            Edit("scripts/renew.lua", "left > ttl_ms and left or ARGV[2]", "ARGV[2]"),
            Edit("scripts/acquire.lua", "math.max(ttl_ms, redis.call('PTTL', lock))", "ttl_ms"),
        ],
    ),
    (
        "release_invalidates_before_it_sends",
        "the lease ends only when the release does",
        [
            Edit("lease/state.rs", "self.end(status, End::Released, now);", "drop(status);"),
            Edit(
                "lease/state.rs",
                "self.lease.report_end(",
                "self.lease.end(self.lease.status.lock(), End::Released, self.at); self.lease.report_end(",
            ),
        ],
    ),
    (
        "a_marker_refuses_late_requests",
        "no script looks at the marker",
        [
            Edit("scripts/uncontended.lua", "lock, queue, gone)", "lock, queue)"),
            Edit("scripts/acquire.lua", "redis.call('EXISTS', gone) == 1", "false"),
            Edit("scripts/claim.lua", "redis.call('EXISTS', gone) == 1", "false"),
        ],
    ),
    (
        "an_id_is_never_used_again",
        "each thread keeps one id",
        [
            Edit(
                "id.rs",
                "drop(guard);",
                "thread_local!(static ID: std::cell::OnceCell<Uuid> = Default::default());"
                "let uuid = ID.with(|id| *id.get_or_init(|| uuid));",
            )
        ],
    ),
    (
        "a_notice_counts_only_for_its_own_entry",
        "the entry's number in a notice is ignored",
        [Edit("waiters/mod.rs", "notice.number != waiter.number", "notice.number == 0")],
    ),
    (
        "a_notice_counts_only_for_its_own_entry",
        "an entry's number is its place in the queue, and so repeats",
        [
            Edit(
                "scripts/acquire.lua",
                "number = next_fence(now)",
                "number = math.max(0, redis.call('ZRANGE', queue, -1, -1, 'WITHSCORES')[2] or 0) + 1",
            )
        ],
    ),
    (
        "a_hand_over_counts_from_the_last_proof",
        "the deadline counts from the notice's arrival",
        [Edit("acquire.rs", "seen.trusted_for(", "seen.max(Moment::now()).trusted_for(")],
    ),
]


def write_copy(tree: dict[str, bytes]) -> None:
    """Leaves the files that are already right untouched, so that cargo does not build them again."""
    wanted = {COPY / "tree" / name: content for name, content in tree.items()}
    for path in (COPY / "tree").rglob("*"):
        if path.is_file() and path not in wanted:
            path.unlink()
    for path, content in wanted.items():
        if not path.exists() or path.read_bytes() != content:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)


def read_tree() -> dict[str, bytes]:
    command = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
    names = subprocess.check_output(command, cwd=ROOT, text=True).split("\0")
    return {name: (ROOT / name).read_bytes() for name in names if (ROOT / name).is_file()}


def mutate(tree: dict[str, bytes], edits: list[Edit]) -> dict[str, bytes]:
    mutant = dict(tree)
    for file, old, new in edits:
        name = f"core/src/{file}"
        if mutant[name].count(old.encode()) != 1:
            sys.exit(f"{name} no longer holds exactly one {old!r}; update tests/mutants.py")
        mutant[name] = mutant[name].replace(old.encode(), new.encode())
    return mutant


def cargo_test(*args: str, seeds: str = SEEDS) -> subprocess.CompletedProcess[str]:
    settings = {
        "CARGO_TARGET_DIR": str(COPY / "target"),
        "CARGO_PROFILE_DEV_OPT_LEVEL": "0",
        "CARGO_PROFILE_DEV_DEBUG": "false",
        "RUST_BACKTRACE": "0",
        "ONELOCK_SEEDS": seeds,
    }
    command = ["cargo", "test", "-p", "onelock-tests", *args]
    return subprocess.run(
        command, cwd=COPY / "tree", env=os.environ | settings, capture_output=True, text=True, check=False
    )


def try_out(tree: dict[str, bytes], rule: str, seeds: str) -> tuple[list[str], str | None]:
    """The rule's tests that fail on this tree, and the checker's first complaint."""
    write_copy(tree)
    built = cargo_test("--no-run", "--test", "engine", "--test", "checker")
    if built.returncode:
        sys.exit(built.stderr)
    tests = cargo_test("--test", "engine", "--", f"rules::{rule}", "--test-threads", "6")
    checker = cargo_test("--test", "checker", "--", "--nocapture", seeds=seeds)
    complaint = re.search(r"panicked at .*\n(.*)(?s:.*?)(seed \d+) failed", checker.stderr)
    failed = re.findall(r"^test rules::(\S+) \.\.\. FAILED", tests.stdout, re.MULTILINE)
    return failed, complaint and f"{complaint[2]}: {complaint[1]}"


def main() -> None:
    tree = read_tree()
    chosen = [mutant for mutant in MUTANTS if mutant[0] in sys.argv or len(sys.argv) == 1] or sys.exit(__doc__)
    trees = [mutate(tree, edits) for _, _, edits in chosen]
    if any(found := try_out(tree, "", "0..16")):
        sys.exit(f"the engine fails with every rule in place: {found}")

    missed = 0
    for (rule, change, _), mutant in zip(chosen, trees, strict=True):
        failed, complaint = try_out(mutant, rule, SEEDS)
        print(f"{rule}: {change}")
        print("  tests:  ", ", ".join(name.split("::")[-1] for name in failed) or "MISSED")
        print("  checker:", complaint or "MISSED", flush=True)
        missed += not (failed and complaint)
    if missed:
        sys.exit(f"{missed} of {len(chosen)} mutants got past their tests or the checker")


if __name__ == "__main__":
    main()
