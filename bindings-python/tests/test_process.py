"""Fork and exit."""

import signal
import time

import pytest
from support import run_script, script, until

QUIET_FORK = """
        import warnings
        warnings.filterwarnings("ignore", ".*fork.*", DeprecationWarning)
"""


def test_after_a_fork_both_processes_work_and_the_child_spares_the_parents_lease(redis):
    source = """
        locks = onelock.Client(URL)
        with locks.lock("parent") as lease, locks.reentrant("levels"):
            if (pid := os.fork()) == 0:
                print(lease.held, locks.reentrant("levels").acquire(blocking=False), locks.reentrant("levels").lease)
                lease.release()
                with locks.lock("child", ttl=0.9):
                    time.sleep(1.5)
                os._exit(0)
            print(os.waitpid(pid, 0)[1], lease.held, locks.is_held("parent", lease.token))
    """
    assert run_script(redis.url, QUIET_FORK + source) == ["False False None", "0 True True"]


def test_a_child_that_leaves_inherited_blocks_and_exits_spares_the_parents_leases(redis):
    source = """
        locks = onelock.Client(URL)
        with locks.lock("a") as first, locks.reentrant("b") as second:
            if pid := os.fork():
                print(os.waitpid(pid, 0)[1], locks.is_held("a", first.token), locks.is_held("b", second.token))
    """
    assert run_script(redis.url, QUIET_FORK + source) == ["0 True True"]


def test_a_child_does_not_renew_the_lease_of_a_dead_parent(redis):
    source = """
        locks = onelock.Client(URL)
        lease = locks.acquire("parent", ttl=0.9)
        if os.fork():
            os._exit(0)
        with locks.lock("parent", wait=10):
            print("taken over")
    """
    assert run_script(redis.url, QUIET_FORK + source) == ["taken over"]


def test_asyncio_callbacks_and_events_work_in_a_forked_child(redis):
    source = """
        import asyncio, logging, queue
        logging.disable()
        locks, alocks, seen = onelock.Client(URL), onelock.AsyncClient(URL), queue.Queue()
        locks.on_event(lambda event: event.kind == "lost" and seen.put(event.name))

        def use(name):
            asyncio.run(asyncio.run(alocks.acquire(name)).release())
            lease = locks.acquire(name, max_hold=0.2)
            lease.on_lost(lambda error: seen.put(error.name))
            print(seen.get(), seen.get())

        use("before")
        if pid := os.fork():
            os.waitpid(pid, 0)
        use("parent" if pid else "child")
    """
    assert run_script(redis.url, QUIET_FORK + source) == ["before before", "child child", "parent parent"]


def test_a_multiprocessing_child_releases_after_its_last_thread(redis):
    source = """
        import concurrent.futures, multiprocessing
        locks = onelock.Client(URL)

        def work():
            global lease, pool
            lease, pool = locks.acquire("a", ttl=600), concurrent.futures.ThreadPoolExecutor()
            pool.submit(lambda: (time.sleep(0.3), print(locks.is_held("a", lease.token))))

        child = multiprocessing.get_context("fork").Process(target=work)
        child.start()
        child.join(20)
        child.kill()
        print(child.exitcode, locks.inspect("a").holder)
    """
    assert run_script(redis.url, QUIET_FORK + source) == ["True", "0 None"]


HOLDERS = {
    "blocking": 'locks = onelock.Client(URL); lease = locks.acquire("a"); lease.on_lost(print)',
    "closed": 'locks = onelock.Client(URL); lease = locks.acquire("a"); locks.close()',
    "asyncio": 'import asyncio; lease = asyncio.run(onelock.AsyncClient(URL).acquire("a"))',
    "gevent": 'from gevent import monkey; monkey.patch_all(); lease = onelock.Client(URL).acquire("a")',
}


@pytest.mark.parametrize("frozen", [False, True], ids=["up", "frozen"])
@pytest.mark.parametrize("holder", HOLDERS)
def test_a_script_that_ends_holding_a_lock_exits_quietly_within_a_second(redis, holder, frozen):
    with script(redis.url, f"{HOLDERS[holder]}\nprint('held')\nsys.stdin.read()\nprint(time.monotonic())") as process:
        assert process.stdout.readline() == "held\n"
        if frozen:
            redis.ask("freeze")
        last_line, errors = process.communicate()
        assert time.monotonic() - float(last_line) < 1
    assert (process.returncode, errors) == (0, "")
    assert frozen or redis("GET", "a") is None


def test_an_unhandled_ctrl_c_releases_and_a_lease_without_renewal_stays(redis):
    source = """
        locks = onelock.Client(URL)
        leases = locks.acquire("renewing"), locks.acquire("passed on", renew=False)
        print("held")
        time.sleep(60)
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


def test_daemon_threads_in_the_middle_of_calls_do_not_disturb_the_exit(redis):
    source = """
        import threading
        locks = onelock.Client(URL)
        locks.on_event(lambda event: None)

        def churn():
            while True:
                with locks.lock("a"):
                    pass

        for _ in range(4):
            threading.Thread(target=churn, daemon=True).start()
        while locks.stats().acquired < 100:
            time.sleep(0.01)
    """
    for _ in range(3):
        assert run_script(redis.url, source) == []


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

        class SlowToFinalize:
            def __del__(self, sleep=time.sleep):
                sleep(0.1)

        locks, sys.slow = onelock.Client(URL), SlowToFinalize()
        locks.on_event(work_forever)
        locks.acquire("b").release()
        threading.Thread(target=asyncio.run, args=(hold(),), daemon=True).start()
        busy.wait()
    """
    assert run_script(redis.url, source) == []
    assert redis.leftovers() == []


def in_the_middle_of_importing(module, pause):
    """A script in which a daemon thread's first call has come as far as `module`, and there runs `pause`."""
    return f"""
        import threading
        locks, importing = onelock.Client(URL), threading.Event()

        def trace(frame, *_):
            if frame.f_globals.get("__name__") == "onelock.{module}" and not importing.is_set():
                importing.set()
                {pause}

        threading.settrace(trace)
        threading.Thread(target=locks.inspect, args=("a",), daemon=True).start()
        importing.wait()
    """


@pytest.mark.parametrize("module", ["_collector", "_records"])
def test_a_daemon_thread_in_its_first_call_does_not_disturb_the_exit(redis, module):
    source = """
        class SlowToFinalize:
            def __del__(self, sleep=time.sleep):
                sleep(0.1)

        sys.slow = SlowToFinalize()
    """
    assert run_script(redis.url, in_the_middle_of_importing(module, "while True: time.sleep(0.001)") + source) == []


@pytest.mark.parametrize("module", ["_collector", "_records"])
def test_a_child_works_when_forked_during_another_threads_import(redis, module):
    before = """
        import signal, threading
        os.register_at_fork(before=(forking := threading.Event()).set)
    """
    after = """
        if not os.fork():
            signal.alarm(10)
            os._exit(locks.inspect("a").waiters)
        print(os.wait()[1])
    """
    source = QUIET_FORK + before + in_the_middle_of_importing(module, "forking.wait()") + after
    assert run_script(redis.url, source) == ["0"]


def test_a_child_works_when_forked_at_any_point_of_another_threads_first_block(redis):
    source = """
        import signal, threading
        locks, children = onelock.Client(URL), 0

        def use():
            with locks.reentrant(f"name:{os.getpid()}"):
                pass

        (thread := threading.Thread(target=use)).start()
        while children < 50 and thread.is_alive():
            if not os.fork():
                signal.alarm(10)
                use()
                os._exit(0)
            children += 1
        print(sum(os.wait()[1] for _ in range(children)))
    """
    for _ in range(5):
        assert run_script(redis.url, QUIET_FORK + source) == ["0"]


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
