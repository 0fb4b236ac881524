//! A name with its options, converted once and taken any number of times: the base of `lock()` and `once()`.

use std::sync::{Arc, Mutex};

use onelock::{LockOptions, Schedule};
use pyo3::exceptions::{PyRuntimeError, PyTypeError};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::engine::Engine;
use crate::errors::OrRaise;
use crate::lease::{BaseLease, current_lease};
use crate::operation::Operation;
use crate::reply::Reply;
use crate::{Value, arguments, block, locked};

struct Terms {
    name: String,
    options: LockOptions,
    schedule: Option<Schedule>,
}

#[pyclass(frozen, subclass, module = "onelock._native")]
pub struct Request {
    pub engine: Py<Engine>,
    terms: Arc<Terms>,
    /// The leases of the blocks that are open, oldest first. Threads and tasks may share one request, and a block
    /// whose lease was lost can still be open when the next begins.
    open: Mutex<Vec<Py<BaseLease>>>,
}

impl Request {
    pub fn name(&self) -> &str {
        &self.terms.name
    }
}

#[pymethods]
impl Request {
    #[new]
    #[pyo3(signature = (engine, name, options, scheduled = false, /))]
    fn new(
        engine: Py<Engine>,
        name: &Bound<'_, PyAny>,
        options: &Bound<'_, PyDict>,
        scheduled: bool,
    ) -> PyResult<Self> {
        let (schedule, options) = if scheduled {
            let (schedule, options) = arguments::job_options(options)?;
            (Some(Schedule::new(schedule).or_raise(name.py())?), options)
        } else {
            (None, arguments::lock_options(options)?)
        };
        let name = arguments::text("name", name)?.to_owned();
        Ok(Self { engine, terms: Arc::new(Terms { name, options, schedule }), open: Mutex::default() })
    }

    fn _check(&self, py: Python<'_>) -> PyResult<()> {
        self.terms.options.check(&self.terms.name).or_raise(py)
    }

    /// Acquires the lock, or claims the tick if there is a schedule.
    pub fn _take(&self, py: Python<'_>) -> PyResult<Operation> {
        let (client, terms) = (Engine::in_use(self.engine.bind(py))?, self.terms.clone());
        Ok(match terms.schedule.clone() {
            None => Operation::new(async move {
                client.acquire(&terms.name, &terms.options).await.map(Some).map(Reply::granted)
            }),
            Some(schedule) => Operation::new(async move {
                client.claim_tick(&terms.name, &schedule, &terms.options).await.map(Reply::granted)
            }),
        })
    }

    fn _open_block(&self, lease: &Bound<'_, BaseLease>, cancel_on_lost: bool) -> PyResult<()> {
        BaseLease::_begin_block(lease, cancel_on_lost)?;
        locked(&self.open).push(lease.clone().unbind());
        Ok(())
    }

    /// The lease of the block that is being left. In doubt it is the oldest, which frees no lock under a running block.
    fn _close_block<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, BaseLease>> {
        let current = current_lease(py)?;
        let mut open = locked(&self.open);
        if open.is_empty() {
            return Err(PyRuntimeError::new_err("this lock's block was never entered"));
        }
        let position = open.iter().position(|lease| lease.is(&current)).unwrap_or(0);
        Ok(open.remove(position).into_bound(py))
    }

    fn _enter<'py>(slf: &Bound<'py, Self>) -> PyResult<Bound<'py, BaseLease>> {
        let (py, this) = (slf.py(), slf.get());
        block::enter(slf, || {
            let lease = this._take(py)?.run(py)?.cast_into()?;
            this._open_block(&lease, false)?;
            Ok(lease)
        })
    }

    pub fn __reduce__(&self) -> PyResult<()> {
        Err(PyTypeError::new_err(
            "cannot pickle a onelock lock: send its name, and ask a client in the other process for it",
        ))
    }
}

/// The block around one call of a decorated function. Its tick may be skipped, and its lease may outlast it.
#[pyclass(frozen, module = "onelock._native")]
pub struct Attempt {
    request: Py<Request>,
    lease: Mutex<Option<Py<BaseLease>>>,
}

#[pymethods]
impl Attempt {
    #[new]
    fn new(request: Py<Request>) -> Self {
        Self { request, lease: Mutex::default() }
    }

    fn __enter__<'py>(slf: &Bound<'py, Self>) -> PyResult<Value<'py>> {
        let (py, this) = (slf.py(), slf.get());
        block::enter(slf, || {
            let taken = this.request.get()._take(py)?.run(py)?;
            if let Ok(lease) = taken.cast::<BaseLease>() {
                *locked(&this.lease) = Some(lease.clone().unbind());
                BaseLease::make_current(lease)?;
            }
            Ok(taken)
        })
    }

    #[classattr]
    fn __exit__() -> block::Exit {
        block::Exit
    }

    fn _close_block(&self) -> Option<Py<BaseLease>> {
        locked(&self.lease).take()
    }

    /// Ends the block without a release.
    fn keep(&self, py: Python<'_>) -> PyResult<()> {
        self._close_block().map_or(Ok(()), |lease| BaseLease::restore_current(lease.bind(py)))
    }
}
