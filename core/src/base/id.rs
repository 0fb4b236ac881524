//! The id of one acquisition: `<UUID v4>:<host>:<pid>`.

use std::time::Duration;

use uuid::{Builder, Uuid, fmt::Hyphenated};

use crate::base::{clock::Moment, sync::Mutex};

/// How many UUIDs one system call fetches.
const BATCH: usize = 32;
/// Unused ones are thrown away after this long, so that machines restored from one snapshot cannot share them.
const FRESH: Duration = Duration::from_millis(5);

/// Makes the ids of one engine. A forked child starts a new engine, so it never repeats its parent's.
pub(crate) struct Ids {
    /// The host and pid that follow the UUID.
    origin: String,
    /// Random bytes from the kernel, and until when they may be used.
    spare: Mutex<(Vec<[u8; 16]>, Moment)>,
}

impl Ids {
    pub(crate) fn new() -> Self {
        let origin = format!(":{}:{}", gethostname::gethostname().to_string_lossy(), std::process::id());
        Self { origin, spare: Mutex::default() }
    }

    pub(crate) fn next(&self, now: Moment) -> Id {
        let mut guard = self.spare.lock();
        let (spare, until) = &mut *guard;
        if spare.is_empty() || now >= *until {
            *until = Moment::default();
            spare.resize(BATCH, [0; 16]);
            getrandom::fill(spare.as_flattened_mut()).expect("the system supplies random bytes");
            *until = now + FRESH;
        }
        let uuid = Builder::from_random_bytes(spare.pop().expect("it has just been filled")).into_uuid();
        drop(guard);
        let text = [uuid.hyphenated().encode_lower(&mut [0; Hyphenated::LENGTH]), self.origin.as_str()].concat();
        Id { text: text.into(), uuid }
    }
}

/// Never used for a second acquisition, so a late request can only ever affect its own.
pub(crate) struct Id {
    text: Box<str>,
    pub uuid: Uuid,
}

impl Id {
    pub(crate) fn as_str(&self) -> &str {
        &self.text
    }

    pub(crate) fn uuid_text(&self) -> &str {
        &self.text[..Hyphenated::LENGTH]
    }
}

/// The UUID, host and pid in a stored value, if it is an id.
pub(crate) fn parse(value: &[u8]) -> Option<(Uuid, &str, u32)> {
    let (uuid, origin) = str::from_utf8(value).ok()?.split_once(':')?;
    let (host, pid) = origin.rsplit_once(':')?;
    Some((Uuid::try_parse(uuid).ok()?, host, pid.parse().ok()?))
}
