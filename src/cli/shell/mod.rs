//! `shell`: pprof's prompt.

mod commands;
mod editor;
mod options;
mod session;

use std::io::{self, BufRead, IsTerminal, Write};
use std::process::ExitCode;

use super::job::Job;
use super::messages::note;
use super::settings::wording;
use crate::{ErrorKind, Result};
use editor::LineEditor;
use session::{Next, ShellSession};

/// pprof's own prompt, for the scripts that read its output.
const PROMPT: &str = "(pprof) ";

pub(super) fn run(job: Job) -> Result<ExitCode> {
    let mut session = ShellSession::open(job)?;
    let mut editor = io::stdin()
        .is_terminal()
        .then(|| LineEditor::new(session.words()))
        .transpose()?;
    loop {
        let line = match &mut editor {
            Some(editor) => editor.read(PROMPT)?,
            None => read_piped()?,
        };
        match line.map_or(Ok(Next::Quit), |line| session.obey(&line)) {
            Ok(Next::GoOn) => {}
            Ok(Next::Quit) => return Ok(ExitCode::SUCCESS),
            Err(error) if error.kind() == ErrorKind::Io(io::ErrorKind::BrokenPipe) => {
                return Err(error);
            }
            Err(error) => note(&format!("error: {}", wording().spell(&error.message()))),
        }
    }
}

/// `None` at the end.
fn read_piped() -> Result<Option<String>> {
    let mut out = io::stdout();
    out.write_all(PROMPT.as_bytes())?;
    out.flush()?;
    let mut line = Vec::new();
    let count = io::stdin().lock().read_until(b'\n', &mut line)?;
    Ok((count > 0).then(|| {
        String::from_utf8_lossy(&line)
            .trim_start_matches('\u{feff}')
            .to_owned()
    }))
}
