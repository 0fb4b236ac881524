//! Python objects that are looked up on first use, in a way that is safe to fork in.
//!
//! `PyOnceLock`, and so PyO3's `intern!`, gives up the GIL while it is being filled. If another thread forks then, the
//! child waits for it forever.

use std::sync::OnceLock;

use pyo3::prelude::*;

use crate::Value;
use crate::bytecode::call_method;

pub struct Cached<T>(OnceLock<T>);

impl<T> Cached<T> {
    pub const fn new() -> Self {
        Self(OnceLock::new())
    }

    /// Several threads may run `make` at once. All get the value of the first to finish.
    pub fn get_or_make<E>(&self, make: impl FnOnce() -> Result<T, E>) -> Result<&T, E> {
        self.0.get().map_or_else(|| make().map(|value| self.0.get_or_init(|| value)), Ok)
    }
}

impl Cached<Py<PyAny>> {
    /// An attribute of a module that has been imported already.
    pub fn attribute<'py>(&self, py: Python<'py>, module: &str, name: &str) -> PyResult<&Value<'py>> {
        Ok(self.get_or_make(|| py.import(module)?.getattr(name).map(Bound::unbind))?.bind(py))
    }

    /// A module that may still have to be imported.
    pub fn module<'py>(&self, py: Python<'py>, name: &str) -> PyResult<&Value<'py>> {
        let load = || call_method(&*py.import("onelock._process")?, "load", (name,)).map(Bound::unbind);
        Ok(self.get_or_make(load)?.bind(py))
    }
}

/// The module of that name, imported on first use.
macro_rules! module {
    ($py:expr, $name:literal) => {{
        static MODULE: $crate::cached::Cached<Py<PyAny>> = $crate::cached::Cached::new();
        MODULE.module($py, $name)
    }};
}

/// The interned string.
macro_rules! intern {
    ($py:expr, $text:literal) => {{
        use pyo3::types::PyString;
        static TEXT: $crate::cached::Cached<Py<PyString>> = $crate::cached::Cached::new();
        let Ok(text) = TEXT.get_or_make(|| Ok::<_, std::convert::Infallible>(PyString::intern($py, $text).unbind()));
        text.bind($py)
    }};
}

pub(crate) use {intern, module};
