//! The built program, against real Redis servers.
#![cfg(unix)]

mod doctor;
mod operate;
mod run;
mod stopping;
mod support;
mod terminal;
