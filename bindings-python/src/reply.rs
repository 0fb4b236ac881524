//! What an operation ends with, and its Python form.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use onelock::host::Grant;
use onelock::{Error, Event, Lease, LockInfo, Stats};
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::Value;
use crate::bytecode::{Arguments, call_method, call_with};
use crate::cached::module;
use crate::errors::exception;
use crate::lease::{BaseLease, Style};

pub enum Reply {
    Nothing,
    Flag(bool),
    /// Accepted only as it is handed to Python, so that a caller cancelled before then holds nothing.
    Grant(Grant),
    Loss(Error),
    Info(Box<LockInfo>),
    Events(Vec<Event>),
}

impl Reply {
    pub fn granted(lease: Option<Lease>) -> Self {
        lease.map_or(Self::Nothing, |lease| Self::Grant(Grant::new(lease)))
    }

    pub fn into_python(self, py: Python<'_>, style: Style) -> PyResult<Value<'_>> {
        match self {
            Self::Nothing => Ok(py.None().into_bound(py)),
            Self::Flag(flag) => flag.into_bound_py_any(py),
            Self::Grant(grant) => BaseLease::accept(py, grant, style),
            Self::Loss(error) => exception(py, &error).into_value(py).into_bound_py_any(py),
            Self::Info(info) => lock_info(py, *info),
            Self::Events(events) => {
                events.into_iter().map(|each| event(py, each)).collect::<PyResult<Vec<_>>>()?.into_bound_py_any(py)
            }
        }
    }
}

pub fn datetime(py: Python<'_>, time: SystemTime) -> PyResult<Value<'_>> {
    let module = module!(py, "datetime")?;
    let seconds = time.duration_since(UNIX_EPOCH).unwrap_or_default().as_secs_f64();
    module.getattr("datetime")?.call_method1("fromtimestamp", (seconds, module.getattr("timezone")?.getattr("utc")?))
}

fn record<'py>(py: Python<'py>, class: &str, fields: impl Arguments<'py>) -> PyResult<Value<'py>> {
    call_method(module!(py, "onelock._records")?, class, fields)
}

fn seconds(duration: Option<Duration>) -> Option<f64> {
    duration.map(|duration| duration.as_secs_f64())
}

fn lock_info(py: Python<'_>, info: LockInfo) -> PyResult<Value<'_>> {
    let holder = info.holder.map(|held| record(py, "Holder", (held.token, held.host, held.pid, held.state.as_str())));
    let last_run = info.last_run.map(|run| {
        let ended = run.ended.map(|time| datetime(py, time)).transpose()?;
        let (tick, started) = (datetime(py, run.tick)?, datetime(py, run.started)?);
        record(py, "Run", (tick, run.host, run.pid, started, ended, run.outcome.as_str()))
    });
    record(
        py,
        "LockInfo",
        (info.name, holder.transpose()?, seconds(info.remaining), info.waiters, last_run.transpose()?),
    )
}

fn event(py: Python<'_>, event: Event) -> PyResult<Value<'_>> {
    let Event { kind, name, reason, message, fence, duration, warning, .. } = event;
    record(py, "Event", (kind.as_str(), name, reason, message, fence, seconds(duration), warning))
}

pub fn stats<'py>(py: Python<'py>, stats: &Stats) -> PyResult<Value<'py>> {
    let fields = PyDict::new(py);
    for (field, count) in [
        ("acquired", stats.acquired),
        ("released", stats.released),
        ("lost", stats.lost),
        ("busy", stats.busy),
        ("renewals_failed", stats.renewals_failed),
        ("ticks_claimed", stats.ticks_claimed),
        ("ticks_skipped", stats.ticks_skipped),
        ("reconnects", stats.reconnects),
        ("held", stats.held),
        ("waiting", stats.waiting),
    ] {
        fields.set_item(field, count)?;
    }
    for (field, time) in [
        ("wait_total", stats.wait_total),
        ("wait_max", stats.wait_max),
        ("hold_total", stats.hold_total),
        ("hold_max", stats.hold_max),
    ] {
        fields.set_item(field, time.as_secs_f64())?;
    }
    call_with(&module!(py, "onelock._records")?.getattr("Stats")?, (), Some(&fields))
}
