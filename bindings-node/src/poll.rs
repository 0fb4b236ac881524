//! Watches the driver's descriptor with libuv, so that a call's I/O needs no other thread.

use std::ffi::{c_int, c_void};
use std::ptr::null_mut;
use std::rc::Weak;

use napi::{Env, check_status, sys};
use onelock::host::Driver;

use crate::host::{Host, Watch, Watched};
use crate::reply::fault;

const UV_POLL: c_int = 8;
const UV_READABLE: c_int = 1;

/// A `uv_poll_t`, whose size only the running libuv knows.
type Handle = *mut c_void;

// Node exports libuv, whose 1.x interface is stable.
unsafe extern "C" {
    fn uv_handle_size(kind: c_int) -> usize;
    fn uv_handle_get_data(handle: Handle) -> *mut c_void;
    fn uv_handle_set_data(handle: Handle, data: *mut c_void);
    fn uv_poll_init(event_loop: *mut sys::uv_loop_s, handle: Handle, descriptor: c_int) -> c_int;
    fn uv_poll_start(handle: Handle, events: c_int, callback: unsafe extern "C" fn(Handle, c_int, c_int)) -> c_int;
    fn uv_ref(handle: Handle);
    fn uv_unref(handle: Handle);
    fn uv_close(handle: Handle, callback: unsafe extern "C" fn(Handle));
}

/// The handle's data, which lives until libuv has closed the handle.
struct Data {
    host: Weak<Host>,
    /// Holds back the environment's end until then: Node aborts when a worker's loop ends with an open handle.
    hook: sys::napi_async_cleanup_hook_handle,
    _memory: Vec<u128>,
}

struct Poll(Handle);

/// Makes a driver whose turns `host` takes whenever its descriptor is readable.
pub fn watch(env: Env, host: Weak<Host>) -> napi::Result<Watched> {
    let driver = Driver::new().map_err(fault)?;
    // SAFETY: the handle's memory is large enough, aligned, and owned by its data from a successful `uv_poll_init`
    // until `closed`. The descriptor outlives the watch (see `Watched`).
    unsafe {
        let mut memory = vec![0_u128; uv_handle_size(UV_POLL).div_ceil(size_of::<u128>())];
        let handle: Handle = memory.as_mut_ptr().cast();
        succeeded(uv_poll_init(env.get_uv_event_loop()?, handle, driver.descriptor()))?;
        let data = Box::into_raw(Box::new(Data { host, hook: null_mut(), _memory: memory }));
        uv_handle_set_data(handle, data.cast());
        let poll = Poll(handle);
        check_status!(sys::napi_add_async_cleanup_hook(env.raw(), Some(ending), null_mut(), &mut (*data).hook))?;
        succeeded(uv_poll_start(handle, UV_READABLE, readable))?;
        poll.keep_alive(false);
        Ok((Box::new(poll), driver))
    }
}

fn succeeded(status: c_int) -> napi::Result<()> {
    match status {
        0 => Ok(()),
        _ => Err(fault(format_args!("cannot join the event loop: {}", std::io::Error::from_raw_os_error(-status)))),
    }
}

impl Watch for Poll {
    fn keep_alive(&self, alive: bool) {
        // SAFETY: the handle is open until `self` is dropped, and this is its loop's thread.
        unsafe { if alive { uv_ref(self.0) } else { uv_unref(self.0) } }
    }
}

impl Drop for Poll {
    fn drop(&mut self) {
        // SAFETY: the handle is open, and is not used again before `closed`.
        unsafe { uv_close(self.0, closed) }
    }
}

unsafe extern "C" fn readable(handle: Handle, _status: c_int, _events: c_int) {
    // SAFETY: `watch` set the data, and only `closed` frees it.
    let data = unsafe { &*uv_handle_get_data(handle).cast::<Data>() };
    if let Some(host) = data.host.upgrade() {
        host.turn();
    }
}

/// The host's own hook drops the watch; this one only makes Node wait for `closed`.
unsafe extern "C" fn ending(_: sys::napi_async_cleanup_hook_handle, _: *mut c_void) {}

unsafe extern "C" fn closed(handle: Handle) {
    // SAFETY: libuv calls this once, as its last use of the handle. Node refuses a null hook.
    unsafe {
        let data = Box::from_raw(uv_handle_get_data(handle).cast::<Data>());
        sys::napi_remove_async_cleanup_hook(data.hook);
    }
}
