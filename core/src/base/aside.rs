//! Keeps a host's code off the engine's threads, where a logger or a destructor that blocks would stop renewals.

use std::{
    cell::RefCell,
    collections::VecDeque,
    mem::ManuallyDrop,
    panic::{AssertUnwindSafe, catch_unwind},
    sync::Arc,
};

use super::{os, sync::Mutex};

#[derive(Default)]
struct Queue {
    jobs: VecDeque<Box<dyn FnOnce() + Send>>,
    has_thread: bool,
}

thread_local! {
    // It is `None` on a host's threads, so it needs no destructor, and still works in their exit handlers.
    static QUEUE: ManuallyDrop<RefCell<Option<Arc<Mutex<Queue>>>>> = const { ManuallyDrop::new(RefCell::new(None)) };
}

/// Runs `work` as one of the engine's threads.
pub(crate) fn without_host_code(work: impl FnOnce()) {
    QUEUE.with(|queue| queue.replace(Some(Arc::default())));
    work();
    QUEUE.with(|queue| queue.take());
}

/// How many jobs this thread has put aside that have not begun. `None` on a host's thread.
pub(crate) fn backlog() -> Option<usize> {
    QUEUE.with(|queue| queue.borrow().as_ref().map(|queue| queue.lock().jobs.len()))
}

/// Runs a host's code: at once on the host's own thread, or else in order on a thread that lasts while there is some.
pub(crate) fn run(job: impl FnOnce() + Send + 'static) {
    let Some(queue) = QUEUE.with(|queue| queue.borrow().clone()) else { return job() };
    let (mut locked, shared) = (queue.lock(), queue.clone());
    locked.jobs.push_back(Box::new(job));
    // If no thread can be started, the next job tries again.
    locked.has_thread = locked.has_thread || os::spawn(c"onelock-aside", move || drain(&shared)).is_ok();
}

fn drain(queue: &Mutex<Queue>) {
    loop {
        let mut locked = queue.lock();
        let Some(job) = locked.jobs.pop_front() else { return locked.has_thread = false };
        drop(locked);
        let _ = catch_unwind(AssertUnwindSafe(job));
    }
}
