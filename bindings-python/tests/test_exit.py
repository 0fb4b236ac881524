"""Programs that end while they hold a lock or are in the middle of a call."""

import contextlib
import signal
import time

import pytest
from support import in_the_middle_of_importing, run_script, script, until

pytestmark = pytest.mark.exits

# Keeps Python finalizing for long enough that a daemon thread asks for the GIL meanwhile, and is ended.
SLOW_TO_FINALIZE = """
        class SlowToFinalize:
            def __del__(self, sleep=time.sleep):
                sleep(0.1)

        sys.slow = SlowToFinalize()
"""

HOLDERS = {
    "blocking": 'locks = onelock.Client(URL); lease = locks.acquire("a"); lease.on_lost(print)',
    "closed": 'locks = onelock.Client(URL); lease = locks.acquire("a"); locks.close()',
    "asyncio": 'import asyncio; lease = asyncio.run(onelock.AsyncClient(URL).acquire("a"))',
    "gevent": 'from gevent import monkey; monkey.patch_all(); lease = onelock.Client(URL).acquire("a")',
}


@pytest.mark.parametrize("frozen", [False, True], ids=["up", "frozen"])
@pytest.mark.parametrize("holder", HOLDERS)
def test_a_script_that_ends_holding_a_lock_exits_quietly_within_a_second(redis, holder, frozen):
    def seconds_to_exit():
        source = f"{HOLDERS[holder]}\nprint('held')\nsys.stdin.read()\nprint(time.monotonic())"
        with script(redis.url, source) as process:
            assert process.stdout.readline() == "held\n"
            with redis.frozen() if frozen else contextlib.nullcontext():
                last_line, errors = process.communicate()
                ended = time.monotonic()
        assert (process.returncode, errors) == (0, "")
        assert redis("DEL", "a") == 0 or frozen
        return ended - float(last_line)

    # A busy machine can slow any one exit, but one that waits for Redis is slow every time.
    assert any(seconds_to_exit() < 1 for _ in range(10))


def test_an_unhandled_ctrl_c_releases_and_a_lease_without_renewal_stays(redis):
    source = """
        locks = onelock.Client(URL)
        leases = locks.acquire("renewing"), locks.acquire("passed on", renew=False)
        print("held")
        while True:  # Python misses a signal that comes just before a sleep until that sleep is over.
            time.sleep(0.05)
    """
    with script(redis.url, source) as process:
        process.stdout.readline()
        process.send_signal(signal.SIGINT)
        assert process.wait() == -signal.SIGINT
    assert redis.leftovers() == ["passed on"]


def test_exit_hooks_and_jobs_that_outlast_the_main_thread_keep_their_locks(redis):
    source = """
        import atexit, threading
        locks, unused = onelock.Client(URL), onelock.Client(URL)

        @atexit.register
        def hook():
            with unused.lock("hook") as own:
                print(unused.is_held("hook", own.token), unused.is_held("main", lease.token))

        def job():
            threading.main_thread().join()
            with locks.lock("job", ttl=0.9) as own:
                time.sleep(1.2)
                print(locks.is_held("job", own.token))

        lease = locks.acquire("main")
        threading.Thread(target=job).start()
    """
    assert run_script(redis.url, source) == ["True", "True True"]
    assert redis.leftovers() == []


def test_an_exit_hook_may_be_the_first_to_use_a_lock(redis):
    source = """
        import atexit
        atexit.register(lambda: onelock.Client(URL).lock("a")(print)("ran"))
    """
    assert run_script(redis.url, source) == ["ran"]


def test_daemon_threads_that_take_locks_in_a_loop_do_not_disturb_the_exit(redis):
    source = """
        import threading
        locks = onelock.Client(URL)
        locks.on_event(lambda event: None)

        def churn(lock):
            while True:
                with lock:
                    pass

        for lock in [locks.lock("a"), locks.lock("a"), locks.reentrant("a"), locks.lock("b")]:
            threading.Thread(target=churn, args=(lock,), daemon=True).start()
        while locks.stats().acquired < 20:
            time.sleep(0.002)
    """
    assert run_script(redis.url, source + SLOW_TO_FINALIZE) == []


def test_daemon_threads_that_we_have_called_back_do_not_disturb_the_exit(redis):
    source = """
        import asyncio, threading
        busy = threading.Barrier(3)

        def work_forever(_=None):
            busy.wait()
            while True:
                time.sleep(0.001)

        async def hold():
            async with onelock.AsyncClient(URL).lock("a"):
                work_forever()

        locks = onelock.Client(URL)
        locks.on_event(work_forever)
        locks.acquire("b").release()
        threading.Thread(target=asyncio.run, args=(hold(),), daemon=True).start()
        busy.wait()
    """
    assert run_script(redis.url, source + SLOW_TO_FINALIZE) == []
    assert redis.leftovers() == []


@pytest.mark.parametrize("module", ["_collector", "_records"])
def test_a_daemon_thread_in_its_first_call_does_not_disturb_the_exit(redis, module):
    source = in_the_middle_of_importing(module, "while True: time.sleep(0.001)")
    assert run_script(redis.url, source + SLOW_TO_FINALIZE) == []


CLAIMS = {
    "blocking": "job",
    "asyncio": "lambda: __import__('asyncio').run(onelock.AsyncClient(URL).once('job', every=600)(print)('ran'))",
}


@pytest.mark.parametrize("claim", CLAIMS)
def test_an_exit_between_a_claims_reply_and_the_jobs_start_leaves_the_tick_to_others(redis, locks, claim):
    """Redis answers only once Python is finalizing, when the daemon thread can no longer start the job."""
    source = f"""
        import threading
        job = onelock.Client(URL).once("job", every=600)(lambda: print("ran"))

        class PausesFinalization:
            def __del__(self, read=os.read, write=os.write):
                write(1, b"finalizing\\n")
                read(0, 1)

        threading.Thread(target={CLAIMS[claim]}, daemon=True).start()
        os.read(0, 1)
        sys.pause = PausesFinalization()
    """
    redis("CLIENT", "PAUSE", 60_000, "WRITE")
    # With a grace, the pause would hold up the look at the witness, and not the claim.
    with script(redis.url + "?grace=0", source) as process:
        until(lambda: "blocked_clients:1" in redis("INFO", "clients"))
        print(file=process.stdin, flush=True)
        assert process.stdout.readline() == "finalizing\n"
        redis("CLIENT", "UNPAUSE")
        until(lambda: locks.inspect("job").holder)
        assert process.communicate() == ("", "")
    assert process.returncode == 0
    until(lambda: locks.inspect("job").holder is None)
    assert locks.once("job", every=600)(lambda: "ran")() == "ran"


@pytest.mark.parametrize("ending", ["pass", "raise KeyboardInterrupt"])
def test_the_exit_does_not_wake_a_loop_whose_interpreter_is_gone(redis, ending):
    """uvloop, unlike asyncio, crashes if it wakes on a daemon thread after Python has finalized."""
    source = f"""
        import asyncio, threading, uvloop
        holder, waiter = onelock.AsyncClient(URL), onelock.AsyncClient(URL)

        async def hold():
            async with holder.lock("a"):
                await waiter.acquire("a")

        threading.Thread(target=uvloop.run, args=(hold(),), daemon=True).start()
        input()
        {ending}
    """
    with script(redis.url, source) as process:
        until(lambda: redis("PUBSUB", "CHANNELS"))
        process.communicate("\n")
    assert process.returncode == (0 if ending == "pass" else -signal.SIGINT)
    assert redis.leftovers() == []


def test_after_kill_9_the_lock_is_free_within_the_ttl(redis):
    with script(redis.url, 'lease = onelock.Client(URL).acquire("a", ttl=1); input()') as process:
        until(lambda: redis("GET", "a"))
        process.kill()
        process.wait()
    assert redis("PTTL", "a") <= 1000
    until(lambda: redis("GET", "a") is None)
