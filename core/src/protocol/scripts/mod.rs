//! The Lua scripts. Each is safe to send twice.
//!
//! Redis has no `require`, so a script is its own file behind the files of shared functions that it uses.

use crate::net::io::Script;

macro_rules! script {
    ($name:literal after $($shared:literal),*) => {
        Script::new(concat!(
            "-- onelock ", $name, "\n",
            $(include_str!(concat!($shared, ".lua")),)*
            include_str!(concat!($name, ".lua")),
        ))
    };
}

pub(crate) static ACQUIRE: Script = script!("acquire" after "fence", "grant", "uncontended", "owns", "serve", "queue");
pub(crate) static CLAIM: Script = script!("claim" after "fence", "grant", "owns", "serve", "record");
pub(crate) static RECHECK: Script = script!("recheck" after "fence", "holder", "serve", "queue");
pub(crate) static RENEW: Script = script!("renew" after "owns");
pub(crate) static RELEASE: Script =
    script!("release" after "plain_release", "fence", "serve", "plain_hand_over", "queue", "owns", "holder", "record");
pub(crate) static INSPECT: Script = script!("inspect" after "holder");
pub(crate) static REVOKE: Script = script!("revoke" after "fence", "serve");
