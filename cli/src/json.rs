//! Output for scripts.

use std::io::{self, Write};
use std::time::SystemTime;

use onelock::{Finding, LockInfo};
use serde_json::{Value, json};

pub fn timestamp(time: SystemTime) -> String {
    humantime::format_rfc3339_millis(time).to_string()
}

pub fn lock(lock: &LockInfo) -> Value {
    json!({
        "name": lock.name,
        "holder": lock.holder.as_ref().map(|holder| json!({
            "token": holder.token,
            "host": holder.host,
            "pid": holder.pid,
            "state": holder.state.as_str(),
        })),
        "remaining_ms": lock.remaining.map(|remaining| remaining.as_millis() as u64),
        "waiters": lock.waiters,
        "last_run": lock.last_run.as_ref().map(|run| json!({
            "tick": timestamp(run.tick),
            "host": run.host,
            "pid": run.pid,
            "started": timestamp(run.started),
            "ended": run.ended.map(timestamp),
            "outcome": run.outcome.as_str(),
        })),
    })
}

/// An array with a lock on each line, written as it goes because it can be long.
pub fn locks(out: &mut dyn Write, locks: &[LockInfo]) -> io::Result<()> {
    write!(out, "[")?;
    for (index, item) in locks.iter().enumerate() {
        write!(out, "{}{}", if index == 0 { "" } else { ",\n" }, lock(item))?;
    }
    writeln!(out, "]")
}

pub fn findings(sound: bool, findings: &[Finding]) -> Value {
    let findings = findings.iter().map(|finding| {
        json!({
            "server": finding.server,
            "check": finding.check,
            "severity": finding.severity.as_str(),
            "message": finding.message,
            "advice": finding.advice,
        })
    });
    json!({ "ok": sound, "findings": findings.collect::<Value>() })
}
