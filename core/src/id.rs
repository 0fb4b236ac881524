//! The id of one acquisition: `<UUID v4>:<host>:<pid>`.

use uuid::{Uuid, fmt::Hyphenated};

/// Never used for a second acquisition, so a late request can only ever affect its own.
pub(crate) struct Id {
    text: Box<str>,
    pub uuid: Uuid,
}

impl Id {
    /// `origin` is from [`origin`]. The randomness comes from the kernel each time, so a fork cannot repeat it.
    pub(crate) fn new(origin: &str) -> Self {
        let uuid = Uuid::new_v4();
        let text = [uuid.hyphenated().encode_lower(&mut [0; Hyphenated::LENGTH]), origin].concat();
        Self { text: text.into(), uuid }
    }

    pub(crate) fn as_str(&self) -> &str {
        &self.text
    }

    pub(crate) fn uuid_text(&self) -> &str {
        &self.text[..Hyphenated::LENGTH]
    }
}

/// What follows the UUID in this process's ids.
pub(crate) fn origin() -> String {
    format!(":{}:{}", gethostname::gethostname().to_string_lossy(), std::process::id())
}

/// The UUID, host and pid in a stored value, if it is an id.
pub(crate) fn parse(value: &[u8]) -> Option<(Uuid, &str, u32)> {
    let (uuid, origin) = str::from_utf8(value).ok()?.split_once(':')?;
    let (host, pid) = origin.rsplit_once(':')?;
    Some((Uuid::try_parse(uuid).ok()?, host, pid.parse().ok()?))
}
