//! RESP2 framing. The `redis` crate's parser gives values, and a proxy must pass on the very bytes it read.

use std::io::{self, BufRead, ErrorKind};

/// One request, reply or published message.
#[derive(Default)]
pub(super) struct Frame {
    pub(super) bytes: Vec<u8>,
    /// The bulk strings in it, in order.
    pub(super) strings: Vec<Vec<u8>>,
}

impl Frame {
    pub(super) fn read(from: &mut impl BufRead) -> io::Result<Self> {
        let mut frame = Self::default();
        let mut missing = 1;
        while missing > 0 {
            missing -= 1;
            let start = frame.bytes.len();
            from.read_until(b'\n', &mut frame.bytes)?;
            let line = frame.bytes[start..].strip_suffix(b"\r\n").ok_or(ErrorKind::UnexpectedEof)?;
            let (&kind, rest) = line.split_first().ok_or(ErrorKind::InvalidData)?;
            // A nil has the length -1, and so no length here.
            let length = str::from_utf8(rest).ok().and_then(|digits| digits.parse::<usize>().ok());
            match (kind, length) {
                (b'*', Some(length)) => missing += length,
                (b'$', Some(length)) => {
                    let mut string = vec![0; length + 2];
                    from.read_exact(&mut string)?;
                    frame.bytes.extend(&string);
                    string.truncate(length);
                    frame.strings.push(string);
                }
                _ => {}
            }
        }
        Ok(frame)
    }

    pub(super) fn is_published_message(&self) -> bool {
        self.bytes.starts_with(b"*3\r\n$7\r\nmessage\r\n")
    }
}
