//! Notices forks and the exit.

use std::{
    cell::Cell,
    sync::atomic::{AtomicBool, AtomicU64, Ordering},
    thread,
    time::Duration,
};

use arc_swap::ArcSwapOption;

/// Whether the process is past the last of its user's code.
static ENDING: AtomicBool = AtomicBool::new(false);
static ON_EXIT: ArcSwapOption<fn()> = ArcSwapOption::const_empty();
static FORKS: AtomicU64 = AtomicU64::new(0);
/// How many forks are about to happen, and how many threads they wait for in [`between_forks`].
static FORKING: AtomicU64 = AtomicU64::new(0);
static AWAITED: AtomicU64 = AtomicU64::new(0);
const POLL: Duration = Duration::from_micros(100);

/// The process in which something was made. A forked child has none of its parent's threads, and may find any of its
/// mutexes locked, so whatever was made before the fork must be left untouched there.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Process(u64);

impl Process {
    pub(crate) fn current() -> Self {
        static HOOKED: AtomicBool = AtomicBool::new(false);
        // Hooking twice does no harm. Setting the flag first would leave a child forked in between with no hook.
        if !HOOKED.load(Ordering::Acquire) {
            hook_fork_and_exit();
            HOOKED.store(true, Ordering::Release);
        }
        Self(FORKS.load(Ordering::Relaxed))
    }

    pub(crate) fn forked(self) -> bool {
        self.0 != FORKS.load(Ordering::Relaxed)
    }
}

thread_local! {
    static ENDS_IT: Cell<bool> = const { Cell::new(false) };
}

/// This thread is ending the process, and none of its user's code will run again.
pub(crate) fn begin_exit() {
    ENDS_IT.set(true);
    // Elsewhere the user's own exit handlers may still follow, and wait for threads that take locks.
    ENDING.store(cfg!(target_os = "linux"), Ordering::SeqCst);
}

/// Whether another thread is ending the process, so that nothing would release a lock that this one took.
pub(crate) fn another_thread_exits() -> bool {
    ENDING.load(Ordering::SeqCst) && !ENDS_IT.get()
}

/// Has `hook` run as the process exits, after the last of its user's code. Not on Windows.
pub(crate) fn on_exit(hook: fn()) {
    ON_EXIT.store(Some(hook.into()));
}

/// Holds forks back while `work` runs, because it takes a dependency's global locks, which a child would find taken.
pub(crate) fn between_forks<T>(work: impl FnOnce() -> T) -> T {
    struct Awaited(Process);
    impl Drop for Awaited {
        fn drop(&mut self) {
            if !self.0.forked() {
                AWAITED.fetch_sub(1, Ordering::SeqCst);
            }
        }
    }
    loop {
        let awaited = Awaited(Process::current());
        AWAITED.fetch_add(1, Ordering::SeqCst);
        if FORKING.load(Ordering::SeqCst) == 0 {
            return work();
        }
        drop(awaited);
        thread::sleep(POLL);
    }
}

#[cfg(unix)]
fn hook_fork_and_exit() {
    extern "C" fn forking() {
        FORKING.fetch_add(1, Ordering::SeqCst);
        // For a second at most, as the forking thread may hold something that the others need.
        let limit = super::uptime() + 1_000_000_000;
        while AWAITED.load(Ordering::SeqCst) > 0 && super::uptime() < limit {
            thread::sleep(POLL);
        }
    }
    extern "C" fn has_forked() {
        // Some systems call this without `forking`, for a fork that was under way when the hook was set.
        let _ = FORKING.fetch_update(Ordering::SeqCst, Ordering::SeqCst, |forking| forking.checked_sub(1));
    }
    extern "C" fn forked() {
        FORKS.fetch_add(1, Ordering::Relaxed);
        FORKING.store(0, Ordering::SeqCst);
        AWAITED.store(0, Ordering::SeqCst);
        ENDING.store(false, Ordering::SeqCst);
        super::unshared::disconnect();
    }
    extern "C" fn exiting() {
        begin_exit();
        ON_EXIT.load().iter().for_each(|hook| drop(std::panic::catch_unwind(**hook)));
    }
    // SAFETY: no handler unwinds, and the child's uses only atomics and async-signal-safe calls.
    unsafe { libc::pthread_atfork(Some(forking), Some(has_forked), Some(forked)) };

    // A finalizer runs after every `atexit` handler and static destructor, which may still be using a lock.
    #[cfg(target_os = "linux")]
    {
        #[used]
        #[unsafe(link_section = ".fini_array.00101")]
        static FINALIZER: extern "C" fn() = exiting;
        // Without a reference the linker would leave it in a static archive.
        std::hint::black_box(&FINALIZER);
    }
    #[cfg(not(target_os = "linux"))]
    // SAFETY: the handler takes no arguments and does not unwind.
    unsafe {
        libc::atexit(exiting)
    };
}

/// Windows has no fork, and stops our threads before a library's exit handlers run: hosts call `at_exit` themselves.
#[cfg(not(unix))]
fn hook_fork_and_exit() {}
