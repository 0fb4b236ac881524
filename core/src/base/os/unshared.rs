//! Keeps the engine's sockets out of forked children.
//!
//! A child's copy would hold a connection open after the parent is killed. Redis would then take the parent's waiters
//! for live ones, and hand them the lock.

use std::{
    os::fd::RawFd,
    sync::atomic::{AtomicU64, AtomicUsize, Ordering::SeqCst},
};

/// One bit for each descriptor up to Linux's usual limit. A fork's handler may neither lock nor allocate.
static MARKS: [AtomicU64; 1 << 14] = [const { AtomicU64::new(0) }; 1 << 14];
static WORDS_USED: AtomicUsize = AtomicUsize::new(0);

/// Marks a descriptor, which must stay open until this is dropped.
pub(crate) struct Unshared {
    word: usize,
    bit: u64,
}

impl Unshared {
    pub(crate) fn new(descriptor: RawFd) -> Self {
        let (word, bit) = (descriptor as usize / 64, 1 << (descriptor % 64));
        if let Some(marks) = MARKS.get(word) {
            WORDS_USED.fetch_max(word + 1, SeqCst);
            marks.fetch_or(bit, SeqCst);
        }
        Self { word, bit }
    }
}

impl Drop for Unshared {
    fn drop(&mut self) {
        MARKS.get(self.word).inspect(|marks| _ = marks.fetch_and(!self.bit, SeqCst));
    }
}

/// In a new child, puts an unconnected socket in the place of each marked descriptor. Closing them would free their
/// numbers for other files, while the copies of the parent's connections still name them.
pub(super) fn disconnect() {
    for (word, marks) in MARKS.iter().enumerate().take(WORDS_USED.swap(0, SeqCst)) {
        let marks = marks.swap(0, SeqCst);
        for descriptor in (0..64).filter(|bit| marks >> bit & 1 == 1).map(|bit| word as RawFd * 64 + bit) {
            // SAFETY: these calls take no pointers and are allowed after a fork, and the descriptor is ours. If no
            // socket can be made, the others fail or change nothing.
            unsafe {
                let dead_end = libc::socket(libc::AF_UNIX, libc::SOCK_STREAM, 0);
                libc::dup2(dead_end, descriptor);
                libc::fcntl(descriptor, libc::F_SETFD, libc::FD_CLOEXEC);
                libc::close(dead_end);
            }
        }
    }
}
