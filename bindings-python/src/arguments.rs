//! Python arguments as the engine's types. An option that is `None` keeps the engine's default.

use std::path::PathBuf;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use onelock::{ClientOptions, Error, LockOptions, Pem, ScheduleOptions, host};
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyBytes, PyDict, PyString};

use crate::Value;
use crate::cached::module;
use crate::errors::{OrRaise, exception, exception_of_class};

/// Names the type and never the value, which may be a password.
fn wrong_type(what: &str, expected: &str, value: &Value<'_>) -> PyErr {
    match value.get_type().name() {
        Ok(found) => type_error(value.py(), format!("{what} must be {expected}, not {found}")),
        Err(failure) => failure,
    }
}

fn type_error(py: Python<'_>, message: String) -> PyErr {
    exception_of_class(py, "WrongType", &Error::invalid(message))
}

pub fn text<'a>(what: &str, value: &'a Value<'_>) -> PyResult<&'a str> {
    let string = value.cast::<PyString>().map_err(|_| wrong_type(what, "a str", value))?;
    string.to_str().map_err(|_| exception(value.py(), &Error::invalid(format!("{what} contains a lone surrogate"))))
}

fn number(value: &Value<'_>) -> Option<f64> {
    if value.is_instance_of::<PyBool>() { None } else { value.extract().ok() }
}

/// A number, or what `method` gives for an instance of the `datetime` module's `class`.
fn seconds(value: &Value<'_>, class: &str, method: &str) -> PyResult<Option<f64>> {
    match number(value) {
        None if value.is_instance(&module!(value.py(), "datetime")?.getattr(class)?)? => {
            value.call_method0(method)?.extract()
        }
        plain => Ok(plain),
    }
}

pub fn duration(what: &str, value: &Value<'_>) -> PyResult<Duration> {
    let seconds = seconds(value, "timedelta", "total_seconds")?
        .ok_or_else(|| wrong_type(what, "a number of seconds or a timedelta", value))?;
    host::seconds(what, seconds).or_raise(value.py())
}

fn instant(what: &str, value: &Value<'_>) -> PyResult<SystemTime> {
    let seconds = seconds(value, "datetime", "timestamp")?
        .ok_or_else(|| wrong_type(what, "a datetime or seconds since the epoch", value))?;
    // A float can fall just short of the microsecond that it stands for.
    let since_epoch = host::seconds(what, seconds + 5e-7).or_raise(value.py())?;
    let since_epoch = Duration::new(since_epoch.as_secs(), since_epoch.subsec_micros() * 1000);
    UNIX_EPOCH
        .checked_add(since_epoch)
        .ok_or_else(|| Error::invalid(format!("{what} is out of range")))
        .or_raise(value.py())
}

fn count(what: &str, value: &Value<'_>) -> PyResult<u32> {
    host::count(what, number(value).ok_or_else(|| wrong_type(what, "an int", value))?).or_raise(value.py())
}

fn flag(what: &str, value: &Value<'_>) -> PyResult<bool> {
    value.extract().map_err(|_| wrong_type(what, "a bool", value))
}

fn string(what: &str, value: &Value<'_>) -> PyResult<String> {
    text(what, value).map(str::to_owned)
}

fn zone(what: &str, value: &Value<'_>) -> PyResult<String> {
    string(what, &value.getattr_opt("key")?.unwrap_or_else(|| value.clone()))
}

fn pem(what: &str, value: &Value<'_>) -> PyResult<Pem> {
    match value.cast::<PyBytes>() {
        Ok(bytes) => Ok(Pem::Text(bytes.as_bytes().to_vec())),
        Err(_) => value.extract::<PathBuf>().map(Pem::File).map_err(|_| wrong_type(what, "a path or PEM bytes", value)),
    }
}

/// One keyword argument.
struct Keyword<'a, 'py> {
    key: &'a str,
    value: &'a Value<'py>,
}

impl Keyword<'_, '_> {
    fn read<T>(&self, convert: fn(&str, &Value<'_>) -> PyResult<T>) -> PyResult<Option<T>> {
        if self.value.is_none() { Ok(None) } else { convert(self.key, self.value).map(Some) }
    }

    fn unknown(&self, kind: &str) -> PyErr {
        type_error(self.value.py(), format!("{:?} is not a {kind} option", self.key))
    }

    fn set_lock_option(&self, options: &mut LockOptions, kind: &str) -> PyResult<()> {
        match self.key {
            "ttl" => options.ttl = self.read(duration)?,
            "wait" => options.wait = self.read(duration)?,
            "attempts" => options.attempts = self.read(count)?,
            "retry_delay" => options.retry_delay = self.read(duration)?,
            "renew" => options.renew = self.read(flag)?,
            "max_hold" => options.max_hold = self.read(duration)?,
            "min_hold" => options.min_hold = self.read(duration)?,
            "token" => options.token = self.read(string)?,
            "await_release" => options.await_release = self.read(flag)?,
            _ => return Err(self.unknown(kind)),
        }
        Ok(())
    }
}

fn each(keywords: &Bound<'_, PyDict>, mut visit: impl FnMut(Keyword<'_, '_>) -> PyResult<()>) -> PyResult<()> {
    keywords.iter().try_for_each(|(key, value)| visit(Keyword { key: text("an option's name", &key)?, value: &value }))
}

pub fn lock_options(keywords: &Bound<'_, PyDict>) -> PyResult<LockOptions> {
    let mut options = LockOptions::new();
    each(keywords, |keyword| keyword.set_lock_option(&mut options, "lock"))?;
    Ok(options)
}

pub fn job_options(keywords: &Bound<'_, PyDict>) -> PyResult<(ScheduleOptions, LockOptions)> {
    let (mut schedule, mut lock) = (ScheduleOptions::new(), LockOptions::new());
    each(keywords, |keyword| {
        match keyword.key {
            "cron" => schedule.cron = keyword.read(string)?,
            "every" => schedule.every = keyword.read(duration)?,
            "tick" => schedule.tick = keyword.read(instant)?,
            "delay" => schedule.delay = keyword.read(duration)?,
            "zone" => schedule.zone = keyword.read(zone)?,
            "max_late" => schedule.max_late = keyword.read(duration)?,
            _ => keyword.set_lock_option(&mut lock, "schedule or lock")?,
        }
        Ok(())
    })?;
    Ok((schedule, lock))
}

pub fn client_options(keywords: &Bound<'_, PyDict>) -> PyResult<ClientOptions> {
    let mut options = ClientOptions::new();
    each(keywords, |keyword| {
        match keyword.key {
            "prefix" => options.prefix = keyword.read(string)?,
            "timeout" => options.timeout = keyword.read(duration)?,
            "username" => options.username = keyword.read(string)?,
            "password" => options.password = keyword.read(string)?,
            "sentinel_username" => options.sentinel_username = keyword.read(string)?,
            "sentinel_password" => options.sentinel_password = keyword.read(string)?,
            "tls_ca" => options.tls_ca = keyword.read(pem)?,
            "tls_cert" => options.tls_cert = keyword.read(pem)?,
            "tls_key" => options.tls_key = keyword.read(pem)?,
            "replicas" => options.replicas = keyword.read(count)?,
            _ => return Err(keyword.unknown("client")),
        }
        Ok(())
    })?;
    Ok(options)
}
