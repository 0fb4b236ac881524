//! The levels of a reentrant lock, each taken and left in one native step so that no signal splits it.

use pyo3::prelude::*;

use crate::cached::{Cached, intern};
use crate::engine::{Engine, generation};
use crate::errors::exception_of_class;
use crate::lease::BaseLease;
use crate::operation::Operation;
use crate::request::Request;
use crate::{block, imported, locked};

type Lease<'py> = Bound<'py, BaseLease>;

/// This thread, or this greenlet: greenlets take turns in one thread whether or not gevent has patched it.
fn blocking_owner(py: Python<'_>) -> PyResult<u64> {
    static GET_IDENT: Cached<Py<PyAny>> = Cached::new();
    if imported(intern!(py, "gevent"))?.is_some()
        && let Some(greenlet) = imported(intern!(py, "greenlet"))?
    {
        let current = greenlet.call_method0(intern!(py, "getcurrent"))?;
        if !current.getattr(intern!(py, "parent"))?.is_none() {
            return Ok(current.as_ptr().addr() as u64);
        }
    }
    GET_IDENT.attribute(py, "_thread", "get_ident")?.call0()?.extract()
}

/// Where a method takes an `owner`, `None` stands for this thread or greenlet.
#[pyclass(frozen, subclass, module = "onelock._native")]
pub struct Levels {
    /// How a block takes the outermost level.
    #[pyo3(get, name = "_request")]
    request: Py<Request>,
}

impl Levels {
    fn parts(&self, py: Python<'_>, owner: Option<u64>) -> PyResult<(&Engine, &str, u64)> {
        let request = self.request.get();
        Ok((request.engine.get(), request.name(), owner.map_or_else(|| blocking_owner(py), Ok)?))
    }
}

#[pymethods]
impl Levels {
    #[new]
    fn new(request: Py<Request>) -> Self {
        Self { request }
    }

    #[pyo3(signature = (owner = None))]
    fn _lease_of<'py>(&self, py: Python<'py>, owner: Option<u64>) -> PyResult<Option<Lease<'py>>> {
        let (engine, name, owner) = self.parts(py, owner)?;
        Ok(locked(&engine.reentered).get(&(owner, name.into(), generation())).map(|lease| lease.bind(py).clone()))
    }

    /// Goes one level deeper and gives the lease, if `owner` is inside already.
    #[pyo3(signature = (owner = None))]
    fn _reenter<'py>(&self, py: Python<'py>, owner: Option<u64>) -> PyResult<Option<Lease<'py>>> {
        let (engine, name, owner) = self.parts(py, owner)?;
        if engine.reentry().reenter(name, owner) { self._lease_of(py, Some(owner)) } else { Ok(None) }
    }

    /// Records the outermost level.
    fn _own(&self, lease: &Lease<'_>, owner: Option<u64>) -> PyResult<()> {
        let (engine, name, owner) = self.parts(lease.py(), owner)?;
        let _replaced = locked(&engine.reentered).insert((owner, name.into(), generation()), lease.clone().unbind());
        engine.reentry().enter(owner, lease.get().handle());
        Ok(())
    }

    /// Leaves one level, and gives the lease if that was the outermost.
    #[pyo3(signature = (owner = None))]
    fn _close_block(&self, py: Python<'_>, owner: Option<u64>) -> PyResult<Option<Py<BaseLease>>> {
        let (engine, name, owner) = self.parts(py, owner)?;
        let error = match engine.reentry().leave(name, owner) {
            Ok(None) => return Ok(None),
            Ok(Some(_)) => return Ok(locked(&engine.reentered).remove(&(owner, name.into(), generation()))),
            Err(error) => error,
        };
        // A forked child may leave the levels that its parent entered. That lease's release does nothing here.
        let leases = locked(&engine.reentered);
        let inherited = leases.iter().find(|((its_owner, its_name, _), _)| (*its_owner, &**its_name) == (owner, name));
        let inherited = inherited.map(|(_, lease)| lease.clone_ref(py));
        drop(leases);
        inherited.map(Some).ok_or_else(|| exception_of_class(py, "NotOwner", &error))
    }

    fn _depth(&self, py: Python<'_>) -> PyResult<u32> {
        let (engine, name, owner) = self.parts(py, None)?;
        Ok(engine.reentry().depth(name, owner))
    }

    /// Goes one level deeper, by running `outermost` if that is the first.
    fn _descend<'py>(&self, outermost: &Bound<'py, Operation>) -> PyResult<Lease<'py>> {
        if let Some(lease) = self._reenter(outermost.py(), None)? {
            return Ok(lease);
        }
        let lease = Operation::wait(outermost)?.cast_into()?;
        self._own(&lease, None)?;
        Ok(lease)
    }

    /// Gives back the level above `depth`, if an interrupted call has taken it.
    fn _return_to(slf: &Bound<'_, Self>, depth: u32) -> PyResult<()> {
        if slf.get()._depth(slf.py())? > depth { block::abandon(slf) } else { Ok(()) }
    }

    fn _enter<'py>(slf: &Bound<'py, Self>) -> PyResult<Lease<'py>> {
        let (py, this) = (slf.py(), slf.get());
        block::enter(slf, || {
            let lease = this._descend(&Bound::new(py, this.request.get()._take(py)?)?)?;
            if this._depth(py)? == 1 {
                BaseLease::make_current(&lease)?;
            }
            Ok(lease)
        })
    }

    /// Leaves one level. The outermost frees the lock, and raises `Lost` if the lease ended first.
    fn _release(slf: &Bound<'_, Self>) -> PyResult<()> {
        block::leave(slf, false)
    }

    fn __reduce__(&self) -> PyResult<()> {
        self.request.get().__reduce__()
    }
}
