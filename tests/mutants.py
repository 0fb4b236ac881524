"""Takes each safety rule out of a copy of the engine in turn, and shows that its tests and the checker then fail.

Usage: mutants.py [WORDS ...] runs the mutants whose description has any of those words, or else all.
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


class Mutant(NamedTuple):
    """`tests` is a test program and a filter. `checked` is false for a rule whose fault the checker does not make."""

    change: str
    tests: str
    edits: list[Edit]
    checked: bool = True


ACQUIRE, CLAIM, RENEW, REVOKE = (f"protocol/lua/{name}.lua" for name in ["acquire", "claim", "renew", "revoke"])
STATE = "engine/lease/state.rs"
REPEAT_TTL = "math.max(ttl_ms, redis.call('PTTL', lock))"
IS_MARKED = "redis.call('EXISTS', gone) == 1"

MUTANTS = [
    Mutant(
        "a matching token is taken for ownership",
        "engine rules::ids_are_compared_not_tokens",
        [Edit("protocol/lua/helpers/owner.lua", " and redis.call('GET', owner) == id", "")],
    ),
    Mutant(
        "a repeated acquire leaves the expiry as it is",
        "engine rules::a_repeated_acquire_restores_the_ttl",
        [Edit(ACQUIRE, REPEAT_TTL, "redis.call('PTTL', lock) + 1")],
    ),
    Mutant(
        "a renewal and a repeated acquire set the expiry to the ttl",
        "engine rules::only_a_release_shortens_an_expiry",
        [Edit(RENEW, "left > ttl_ms and left or ARGV[2]", "ARGV[2]"), Edit(ACQUIRE, REPEAT_TTL, "ttl_ms")],
    ),
    Mutant(
        "the lease ends only when the release does",
        "engine rules::release_invalidates_before_it_sends",
        [
            Edit(STATE, "self.end(status, End::Released, now);", "drop(status);"),
            Edit(
                STATE,
                "self.lease.report_end(",
                "self.lease.end(self.lease.status.lock(), End::Released, self.at); self.lease.report_end(",
            ),
        ],
    ),
    Mutant(
        "no script looks at the marker",
        "engine rules::a_marker_refuses_late_requests",
        [
            Edit(ACQUIRE, "'EXISTS', lock, queue, gone)", "'EXISTS', lock, queue)"),
            Edit(ACQUIRE, IS_MARKED, "false"),
            Edit(CLAIM, IS_MARKED, "false"),
        ],
    ),
    Mutant(
        "each thread keeps one id",
        "engine rules::an_id_is_never_used_again",
        [
            Edit(
                "base/id.rs",
                "drop(guard);",
                "thread_local!(static ID: std::cell::OnceCell<Uuid> = Default::default());"
                "let uuid = ID.with(|id| *id.get_or_init(|| uuid));",
            )
        ],
    ),
    Mutant(
        "the entry's number in a notice is ignored",
        "engine rules::a_notice_counts_only_for_its_own_entry",
        [Edit("engine/waiters/line.rs", "notice.number != self.number", "notice.number == 0")],
    ),
    Mutant(
        "an entry's number is its place in the queue, and so repeats",
        "engine rules::a_notice_counts_only_for_its_own_entry",
        [
            Edit(
                ACQUIRE,
                "number = next_fence(counter, now)",
                "number = math.max(0, redis.call('ZRANGE', queue, -1, -1, 'WITHSCORES')[2] or 0) + 1",
            )
        ],
    ),
    Mutant(
        "a hand-over's deadline counts from the notice's arrival",
        "engine rules::a_hand_over_counts_from_the_last_proof",
        [Edit("engine/lease/validity.rs", "seen.trusted_for(", "seen.max(now).trusted_for(")],
    ),
    Mutant(
        "a revoke frees the lock before its holder's deadline",
        "engine revoking::a_revoked",
        [Edit(REVOKE, "if at_once then", "if true then")],
    ),
    Mutant(
        "a revoke that finds the lock free leaves no marker",
        "engine revoking::a_delayed_removal",
        [
            Edit(REVOKE, "  mark(gone, '', marker_ms)\n", ""),
            Edit("engine/by_name.rs", "self.cleanups.mark(self.keys, ops::mark(self.keys, self.uuid));", ""),
        ],
        checked=False,
    ),
    Mutant(
        "the rollback of a tick forgets the tick before",
        "engine ticks::a_cancelled_claim",
        [Edit("protocol/lua/helpers/record.lua", "copy_run(record, 'before-', '')", "redis.call('DEL', record)")],
    ),
    Mutant(
        "a claim that never reached its caller is not rolled back",
        "engine ticks::a_claim_that_is_given_up",
        [Edit("protocol/lua/helpers/record.lua", "outcome == 'undo'", "false")],
        checked=False,
    ),
    Mutant(
        "the reply to WAIT is ignored",
        "failover double_grant::on_sentinel",
        [Edit("net/transport.rs", "count >= needed.into()", "count >= 0")],
        checked=False,
    ),
    Mutant(
        "grants go on while a replica is taking over",
        "failover planned::a_client_that_starts",
        [Edit("net/topology/replicas.rs", "return Err(successor.clone());", "")],
        checked=False,
    ),
    Mutant(
        "any replica's acknowledgement will do",
        "failover barred_replicas::a_barred",
        [Edit("net/topology/replicas.rs", "listing.current as usize > barred", "listing.current > 0")],
        checked=False,
    ),
    Mutant(
        "a hand-over is trusted after a change of primary",
        "failover stale_answers::a_waiter_that_stalled",
        [Edit("engine/take/queue.rs", "store.epoch() == proof.epoch", "true")],
        checked=False,
    ),
    Mutant(
        "a release is not sent again after a failover",
        "failover releases::a_release_reaches",
        [Edit("engine/cleanup/confirm.rs", "self.store.epoch() != epoch", "false")],
        checked=False,
    ),
]

WITNESSED, LOOK, WATCH = "store/witnessed.rs", "store/witnesses/look.rs", "engine/lease/watch.rs"
COUNTED, TICK = "engine/take/counted.rs", "engine/take/tick.rs"
PUT_BACK, RESTORE, ENTER = (f"protocol/lua/{name}.lua" for name in ["put_back", "restore", "enter"])
MAY_NOT_REPLACE = "not is_onelocks or (last_fence >= fence + 0 and insists ~= '1')"


def forgetting(change: str, test: str, *edits: Edit) -> Mutant:
    """A rule for a Redis that forgets."""
    return Mutant(change, f"forgetting {test}", list(edits), checked=False)


MUTANTS += [
    forgetting(
        "a missing witness starts no grace",
        "putting_back::a_new_rival_that_comes_first",
        Edit(LOOK, "else { config.grace }", "else { Duration::ZERO }"),
    ),
    forgetting(
        "a witness is trusted during its grace",
        "putting_back::a_new_rival_that_comes_first",
        Edit(LOOK, "is_trusted: left == 0", "is_trusted: true"),
    ),
    forgetting(
        "a witness stands though it names another server",
        "losses::leases_and_ticks_outlast_an_old_snapshot::single",
        Edit("store/witnesses/rules.rs", "witness.server == facts.server && witness.has_ledger", "witness.has_ledger"),
    ),
    forgetting(
        "the witness is not checked on a new connection",
        "putting_back::a_connected_rival_does_not_trust",
        Edit(WITNESSED, ".map(|&(_, looked)| looked)", ".map(|_| Moment::NEVER)"),
        Edit("store/witnesses/mod.rs", "|site| site.state.lock().looked = Moment::default()", "|_| ()"),
    ),
    forgetting(
        "a reply counts whatever the witness behind it shows",
        "putting_back::a_connected_rival_that_comes_first",
        Edit(WITNESSED, ".and_then(|entry| seen.judge(entry))", ".map(|_| Entry::NoLedger(seen.witness.stamp))"),
    ),
    forgetting(
        "a grant that the witness makes void is not undone",
        "putting_back::a_holder_waits_for_a_void_grant",
        Edit("engine/take/attempt.rs", "self.undo().run().await;", ""),
    ),
    forgetting(
        "the witness is not confirmed for a grant that is read late",
        "putting_back::a_grant_that_is_read_after_the_grace",
        Edit(COUNTED, "if is_late &&", "if false && is_late &&"),
    ),
    forgetting(
        "a holder does not probe the witness",
        "during_a_grace::is_held_waits",
        Edit(WATCH, "leases.count() > 0 || ", ""),
    ),
    forgetting(
        "a client does not probe the witness after a tick",
        "ticks::the_client_that_ran_a_tick",
        Edit(WATCH, " || leases.runs.are_recent(Moment::now())", ""),
    ),
    forgetting(
        "a probe of the witness keeps a silent connection",
        "putting_back::a_holder_whose_connections_go_silent",
        Edit(LOOK, "let silence = if is_probe {", "let silence = if false && is_probe {"),
    ),
    forgetting(
        "a probe of the witness does not confirm which server is primary",
        "losses::leases_and_ticks_outlast_a_planned_failover",
        Edit(LOOK, "confirms_primary: true", "confirms_primary: false"),
    ),
    forgetting(
        "a grant needs no recent word from the Sentinels",
        "putting_back::a_rival_that_waits_for_no_replica",
        Edit("net/topology/node.rs", "(now - at < aging * STALE).then_some(census.needed)", "Some(census.needed)"),
    ),
    forgetting(
        "a lock is put back after the grace",
        "putting_back::a_holder_that_misses_the_grace",
        Edit(PUT_BACK, "now >= grace_ends + 0 or ", ""),
    ),
    forgetting(
        "a lock is put back over a later holder's",
        "putting_back::a_revoked_holder_does_not_replace",
        Edit(PUT_BACK, " or (tonumber(redis.call('GET', below)) or 0) > fence + 0", ""),
    ),
    forgetting(
        "a lock is put back over that of other code",
        "putting_back::a_lock_that_other_code_has_taken",
        Edit(PUT_BACK, MAY_NOT_REPLACE, "last_fence >= fence + 0"),
    ),
    forgetting(
        "a lock is not put back over an earlier holder's",
        "losses::leases_and_ticks_outlast_an_old_snapshot::single",
        Edit(PUT_BACK, MAY_NOT_REPLACE, "true"),
    ),
    forgetting(
        "a lock is put back and the fence counter stays below it",
        "putting_back::later_fences",
        Edit(PUT_BACK, "math.max(now, last_fence) < fence + 0", "false"),
    ),
    forgetting(
        "a lock is not put back once a void grant has been in its way",
        "putting_back::a_holder_waits_for_a_void_grant",
        Edit("engine/lease/put_back.rs", "Moment::now() + seen.witness.grace / 4 >= seen.grace_ends", "true"),
    ),
    forgetting(
        "a lock is put back after its release",
        "during_a_grace::a_put_back_that_arrives_after_the_release",
        Edit(PUT_BACK, "redis.call('GET', gone) == 'ended'", "false"),
    ),
    forgetting(
        "a tick is not restored",
        "ticks::the_client_that_ran_a_tick",
        Edit(RESTORE, "  write('')\n", ""),
    ),
    forgetting(
        "a tick is not restored by a client that skipped it",
        "ticks::a_client_that_skipped_a_tick",
        Edit(TICK, "taker.leases.remember_run(known_run(run))", "drop(run)"),
    ),
    forgetting(
        "a tick is not restored beneath a claim that may be undone",
        "ticks::a_claim_that_is_undone",
        Edit(RESTORE, "  write('before-')\n", ""),
    ),
    forgetting(
        "a grant needs no entry in the ledger",
        "ledger::an_evicted_lock_is_refused",
        Edit(ENTER, " or (found[2] and found[2] + 0 > now)", ""),
    ),
    forgetting(
        "a waiter starts on a notice with no entry in the ledger",
        "ledger::a_waiter_that_is_handed_an_evicted_lock",
        Edit("engine/take/queue.rs", "!backing.has_ledger() && ", ""),
    ),
    forgetting(
        "a tick that the ledger shows is claimed again",
        "ledger::a_tick_whose_record_is_evicted",
        Edit(ENTER, "if how ~= 'tick' then", "if true then"),
    ),
    forgetting(
        "a repeated claim passes the ledger by a tick that was restored beneath it",
        "ledger::a_repeated_claim",
        Edit(CLAIM, "last_tick, -1}", "last_tick, tonumber(redis.call('HGET', record, 'before-tick')) or -1}"),
    ),
    forgetting(
        "a renewal leaves the entry in the ledger as it is",
        "ledger::a_renewal_extends_the_entry",
        Edit("engine/lease/renew.rs", ".filter(|_| !renewal.ttl.is_zero())", ".filter(|_| false)"),
    ),
    forgetting(
        "a release leaves its entry in the ledger",
        "ledger::nothing_but_its_witness",
        Edit("engine/cleanup/mod.rs", "Whose::Of(who.id.uuid)", "Whose::Nobodys"),
    ),
    forgetting(
        "a missing ledger starts no grace",
        "ledger::a_missing_ledger",
        Edit(ENTER, "if not found[1] then", "if false then"),
    ),
    forgetting(
        "a test's flush does not end its leases",
        "first_use::a_tests_flush_ends_its_leases",
        Edit("engine/lease/put_back.rs", "Some(Err(LossReason::Gone))\n", "Some(Ok(()))\n"),
    ),
    forgetting(
        "a test's flush does not forget its ticks",
        "first_use::two_hundred_flushes",
        Edit(TICK, " && !backing.is_own_reset", ""),
    ),
    forgetting(
        "a probe takes a lone holder's loss for a test's flush, and starts afresh",
        "first_use::a_process_that_comes_first",
        Edit(LOOK, "(Cause::OwnFlush(_), Asker::Call) =>", "(Cause::OwnFlush(_), _) =>"),
    ),
    forgetting(
        "a loss is taken for a test's flush though another process has used the server",
        "first_use::a_flush_is_not_taken_for_a_tests",
        Edit(LOOK, "if is_new && witness.starter", "if false && is_new && witness.starter"),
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
    if "failover" in args:
        settings["ONELOCK_TEST_NO_GRACE"] = "1"
    command = ["cargo", "test", "-p", "onelock-features", "-p", "onelock-tests", *args]
    return subprocess.run(
        command, cwd=COPY / "tree", env=os.environ | settings, capture_output=True, text=True, check=False
    )


def try_out(tree: dict[str, bytes], tests: str, seeds: str | None) -> tuple[list[str], str | None]:
    """Those of the tests that fail on this tree, and the checker's first complaint if it is given seeds."""
    write_copy(tree)
    program, name = tests.split()
    built = cargo_test("--no-run", "--test", program)
    if built.returncode:
        sys.exit(built.stderr)
    ran = cargo_test("--test", program, "--", name, "--test-threads", "6")
    if "running 0 tests" in ran.stdout:
        sys.exit(f"there is no test {tests}; update tests/mutants.py")
    checker = cargo_test("--test", "checker", "--", "--nocapture", seeds=seeds).stderr if seeds else ""
    complaint = re.search(r"panicked at .*\n(.*)(?s:.*?)(seed \d+) failed", checker)
    failed = re.findall(r"^test (\S+) \.\.\. FAILED", ran.stdout, re.MULTILINE)
    return failed, complaint and f"{complaint[2]}: {complaint[1]}"


def main() -> None:
    tree = read_tree()
    words = sys.argv[1:] or [""]
    chosen = [mutant for mutant in MUTANTS if any(word in mutant.change for word in words)] or sys.exit(__doc__)
    trees = [mutate(tree, mutant.edits) for mutant in chosen]
    for index, tests in enumerate(sorted({mutant.tests for mutant in chosen})):
        if any(found := try_out(tree, tests, None if index else "0..16")):
            sys.exit(f"the engine fails with every rule in place: {found}")

    missed = 0
    for mutant, mutated in zip(chosen, trees, strict=True):
        failed, complaint = try_out(mutated, mutant.tests, SEEDS if mutant.checked else None)
        print(mutant.change)
        print("  tests:  ", ", ".join(failed) or "MISSED", flush=True)
        if mutant.checked:
            print("  checker:", complaint or "MISSED", flush=True)
        missed += not failed or (mutant.checked and not complaint)
    if missed:
        sys.exit(f"{missed} of {len(chosen)} mutants got past their tests or the checker")


if __name__ == "__main__":
    main()
