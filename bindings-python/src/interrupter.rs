//! Cancels an asyncio task when its lease is lost, the way `asyncio.timeout` does when its time is up.

use std::sync::{Arc, OnceLock};

use pyo3::exceptions::PyRuntimeError;
use pyo3::exceptions::asyncio::CancelledError;
use pyo3::prelude::*;

use crate::Value;
use crate::bytecode::{call, call_method};
use crate::cached::{Cached, intern};
use crate::lease::BaseLease;
use crate::operation::{Operation, running_loop};
use crate::pump::Shared;

/// The task that was cancelled, and the error that it was cancelled for.
type Cancelled = Arc<OnceLock<(Py<PyAny>, Py<PyAny>)>>;

pub struct Interrupter {
    /// How many cancellations the task had pending at the start. Python 3.10 does not count them.
    cancelling: Option<u64>,
    watch: Py<Operation>,
    cancelled: Cancelled,
}

impl Interrupter {
    /// Watches `lease` for the running task. Raises `Lost` if it is too late for that.
    pub fn start(py: Python<'_>, lease: &BaseLease) -> PyResult<Self> {
        static CURRENT_TASK: Cached<Py<PyAny>> = Cached::new();
        let event_loop = running_loop(py)?;
        let task = call(CURRENT_TASK.attribute(py, "asyncio", "current_task")?, (&event_loop,))?;
        if task.is_none() {
            return Err(PyRuntimeError::new_err("cancel_on_lost needs a task to cancel"));
        }
        let cancelling = task.getattr_opt(intern!(py, "cancelling"))?;
        let cancelling = cancelling.map(|count| call(&count, ())?.extract()).transpose()?;
        let (watch, cancelled) = (Bound::new(py, lease._lost())?, Cancelled::default());
        let canceller = Py::new(py, Canceller { task: task.unbind(), cancelled: cancelled.clone() })?;
        if !Operation::start_on(&watch, canceller.into_any(), &Shared::of_loop(&event_loop)?)? {
            lease.check(py)?;
        }
        Ok(Self { cancelling, watch: watch.unbind(), cancelled })
    }

    /// Ends the watch. Gives the loss, if it alone is why the block ends with an exception of class `kind`.
    pub fn stop(&self, kind: &Value<'_>) -> PyResult<Option<Py<PyAny>>> {
        let py = kind.py();
        self.watch.get().close();
        let Some((task, loss)) = self.cancelled.get() else { return Ok(None) };
        if let Some(before) = self.cancelling
            && call_method(task.bind(py), "uncancel", ())?.extract::<u64>()? > before
        {
            return Ok(None);
        }
        Ok(kind.is(py.get_type::<CancelledError>()).then(|| loss.clone_ref(py)))
    }
}

/// Called when the watch ends. Only the loop holds it, so a lease never keeps an abandoned task from being closed.
#[pyclass(frozen, module = "onelock._native")]
struct Canceller {
    task: Py<PyAny>,
    cancelled: Cancelled,
}

#[pymethods]
impl Canceller {
    fn __call__(&self, py: Python<'_>, watch: &Operation) -> PyResult<()> {
        let loss = watch.take(py)?;
        if !loss.is_none() {
            self.cancelled.get_or_init(|| (self.task.clone_ref(py), loss.unbind()));
            call_method(self.task.bind(py), "cancel", ())?;
        }
        Ok(())
    }
}
