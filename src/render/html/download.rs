//! The pprof profile that a report carries, if it has room.

use std::io::{self, Write};

use base64::Engine;

use crate::profile::Profile;
use crate::render::pprof::Pprof;
use crate::render::renderer::Renderer;
use crate::{ErrorKind, Result};

/// Refuses to grow past its limit, so that a huge profile is not compressed only to be dropped.
struct Limited {
    bytes: Vec<u8>,
    max_bytes: usize,
}

impl Write for Limited {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.bytes.len() + bytes.len() > self.max_bytes {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        self.bytes.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// The gzipped profile in base64, or `None` if that would be longer than `max_chars`.
pub(super) fn encode(profile: &Profile, max_chars: usize) -> Result<Option<String>> {
    let mut file = Limited {
        bytes: Vec::new(),
        max_bytes: max_chars / 4 * 3,
    };
    match Pprof.render(profile, &mut file) {
        Ok(()) => Ok(Some(
            base64::engine::general_purpose::STANDARD.encode(file.bytes),
        )),
        Err(error) if error.kind() == ErrorKind::Io(io::ErrorKind::FileTooLarge) => Ok(None),
        Err(other) => Err(other),
    }
}
