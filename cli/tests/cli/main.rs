//! The built program, against real Redis servers.
#![cfg(unix)]

mod doctor;
mod exits;
mod operate;
mod options;
mod run;
mod stopping;
mod support;
mod terminal;
