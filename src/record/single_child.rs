//! The command, on a system where what it starts is not followed and nothing is ended.

use std::io;
use std::process::{Command, ExitStatus};

pub(in crate::record) struct Descendants;

impl Descendants {
    /// Starts the command. Another thread tells how it has ended and whether it has left others running,
    /// and then how the last one has ended.
    pub fn start(
        command: &mut Command,
        on_exit: impl Fn(ExitStatus, bool) + Send + 'static,
        on_last_exit: impl FnOnce(ExitStatus) + Send + 'static,
    ) -> io::Result<Self> {
        let mut child = command.spawn()?;
        std::thread::spawn(move || {
            let status = child.wait().unwrap_or_default();
            on_exit(status, false);
            on_last_exit(status);
        });
        Ok(Self)
    }

    /// Says whether any had to be killed.
    pub fn end(&self) -> bool {
        false
    }
}
