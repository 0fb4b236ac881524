//! The engine's errors as the exceptions of `onelock._errors`.

use onelock::{Error, ErrorKind};
use pyo3::prelude::*;

use crate::bytecode::call_method;
use crate::cached::module;

pub fn exception(py: Python<'_>, error: &Error) -> PyErr {
    let class = match error.kind() {
        ErrorKind::Busy => "Busy",
        ErrorKind::Lost => "Lost",
        ErrorKind::Unavailable => "Unavailable",
        ErrorKind::Rejected => "Rejected",
        ErrorKind::InvalidArgument => "InvalidArgument",
        ErrorKind::Closed => "Closed",
    };
    exception_of_class(py, class, error)
}

pub fn exception_of_class(py: Python<'_>, class: &str, error: &Error) -> PyErr {
    let arguments = (error.to_string(), error.name(), error.reason().map(|reason| reason.as_str()));
    match module!(py, "onelock._errors").and_then(|errors| call_method(errors, class, arguments)) {
        Ok(instance) => PyErr::from_value(instance),
        Err(failure) => failure,
    }
}

pub trait OrRaise<T> {
    fn or_raise(self, py: Python<'_>) -> PyResult<T>;
}

impl<T> OrRaise<T> for onelock::Result<T> {
    fn or_raise(self, py: Python<'_>) -> PyResult<T> {
        self.map_err(|error| exception(py, &error))
    }
}
