//! The owners of reentrant locks, as numbers that are never used twice.
//!
//! A thread's id or an object's address would not do: once an owner has ended, it goes to the next thread or task,
//! which would find itself inside the lock.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use pyo3::prelude::*;

use crate::cached::intern;
use crate::{Value, imported};

fn unused_number() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(0);
    NEXT.fetch_add(1, Relaxed)
}

/// The number of a task or greenlet, which is kept on that object.
pub fn of(owner: &Value<'_>) -> PyResult<u64> {
    let attribute = intern!(owner.py(), "_onelock_owner");
    if let Some(number) = owner.getattr_opt(attribute)? {
        return number.extract();
    }
    let number = unused_number();
    owner.setattr(attribute, number).map(|()| number)
}

/// The number of the running greenlet. A thread's first greenlet is that thread, as it was before any greenlet ran.
pub fn of_caller(py: Python<'_>) -> PyResult<u64> {
    thread_local!(static THREAD: u64 = unused_number());
    // Another thread may be half way through importing the module.
    if let Some(greenlet) = imported(intern!(py, "greenlet"))?
        && let Some(getcurrent) = greenlet.getattr_opt(intern!(py, "getcurrent"))?
    {
        let current = getcurrent.call0()?;
        if !current.getattr(intern!(py, "parent"))?.is_none() {
            return of(&current);
        }
    }
    Ok(THREAD.with(|number| *number))
}
