//! The options behind each library name.

use onelock::{ClientOptions, LockOptions, Pem};

use crate::{Result, Setup};

impl Setup<'_> {
    pub fn client_options(&self) -> ClientOptions {
        let mut options = ClientOptions::new();
        options.tls_ca = (self.ca != "-").then(|| Pem::File(self.ca.into()));
        options
    }

    pub fn lock_options(&self) -> LockOptions {
        match self.library {
            "onelock-no-wait" => LockOptions::new().await_release(false),
            "onelock-by-token" => LockOptions::new().renew(false),
            _ => LockOptions::new(),
        }
    }
}

/// Fails unless a call that answers true or false succeeded.
pub fn ensure(succeeded: bool) -> Result<()> {
    if succeeded { Ok(()) } else { Err("a by-token call answered false".into()) }
}
