//! Calls into Python that may run bytecode, and so may give up the GIL.
//!
//! Before 3.14, a daemon thread that wants the GIL back while Python is finalizing is ended with `pthread_exit`. That
//! unwinds its stack, which aborts the process at the first of our frames. These calls park the thread there instead,
//! as PyO3 does where it takes the GIL itself, and as 3.14 does everywhere.
//!
//! Without the parking, the tests of daemon threads in `test_exit.py` fail on 3.10.

use std::{hint, mem, ptr, thread};

use pyo3::ffi::{self, PyObject};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyString, PyTuple};

use crate::Value;

type Call = unsafe extern "C" fn(*mut PyObject, *mut PyObject, *mut PyObject) -> *mut PyObject;
type UnwindingCall = unsafe extern "C-unwind" fn(*mut PyObject, *mut PyObject, *mut PyObject) -> *mut PyObject;

struct Park;

impl Drop for Park {
    fn drop(&mut self) {
        loop {
            thread::park();
        }
    }
}

pub trait Arguments<'py>: IntoPyObject<'py, Output = Bound<'py, PyTuple>, Error: Into<PyErr>> {}
impl<'py, T: IntoPyObject<'py, Output = Bound<'py, PyTuple>, Error: Into<PyErr>>> Arguments<'py> for T {}

pub fn call_with<'py>(
    function: &Value<'py>,
    arguments: impl Arguments<'py>,
    keywords: Option<&Bound<'py, PyDict>>,
) -> PyResult<Value<'py>> {
    let arguments = arguments.into_pyobject(function.py()).map_err(Into::into)?;
    // SAFETY: the two pointer types differ only in that the second allows for the unwinding that does happen. The
    // thread is attached, the arguments are live objects of the right types, and the result is a new reference or null.
    unsafe {
        let call = hint::black_box(mem::transmute::<Call, UnwindingCall>(ffi::PyObject_Call));
        let park = Park;
        let result = call(function.as_ptr(), arguments.as_ptr(), keywords.map_or(ptr::null_mut(), Bound::as_ptr));
        mem::forget(park);
        Bound::from_owned_ptr_or_err(function.py(), result)
    }
}

pub fn call<'py>(function: &Value<'py>, arguments: impl Arguments<'py>) -> PyResult<Value<'py>> {
    call_with(function, arguments, None)
}

pub fn call_method<'py>(
    object: &Value<'py>,
    name: impl IntoPyObject<'py, Target = PyString>,
    arguments: impl Arguments<'py>,
) -> PyResult<Value<'py>> {
    call(&object.getattr(name)?, arguments)
}
