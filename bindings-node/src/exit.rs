//! `process.exit()` and an uncaught error skip the main thread's cleanup hooks, and go straight to C's `exit`.

use std::cell::RefCell;
use std::ffi::c_int;
use std::mem::ManuallyDrop;
use std::panic::catch_unwind;
use std::rc::Weak;
use std::sync::Once;

use crate::host::Host;

thread_local! {
    /// Has no destructor, because those run before the exit handlers.
    static HOSTS: ManuallyDrop<RefCell<Vec<Weak<Host>>>> = const { ManuallyDrop::new(RefCell::new(Vec::new())) };
}

unsafe extern "C" {
    fn atexit(handler: extern "C" fn()) -> c_int;
}

/// Drops the calls of `host` if this thread exits the process: after every `exit` listener, and before the engine's
/// own hook, which waits for their clean-ups. Handlers run last to first, so a driver must have been made already.
pub fn drop_calls_of(host: Weak<Host>) {
    static HOOK: Once = Once::new();
    // SAFETY: the handler does not unwind, and the library is never unloaded.
    HOOK.call_once(|| _ = unsafe { atexit(exiting) });
    HOSTS.with(|hosts| hosts.borrow_mut().push(host));
}

extern "C" fn exiting() {
    let _ = catch_unwind(|| {
        HOSTS.with(|hosts| hosts.take()).iter().filter_map(Weak::upgrade).for_each(|host| host.drop_calls());
    });
}
