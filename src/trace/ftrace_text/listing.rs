//! Reads the output of `ps` that systrace puts beside its trace.

use crate::trace::linux::text::{first_word, id};
use crate::trace::linux::{ListedProcess, Tracer};

/// The table that a line is in.
#[derive(Clone, Copy)]
pub(super) enum PsTable {
    /// `USER PID PPID VSZ RSS WCHAN PC S NAME COMM`
    Processes,
    /// `USER PID TID CMD`
    Threads,
}

impl PsTable {
    /// The table that has this heading.
    pub fn headed(line: &[u8]) -> Option<Self> {
        let (_, rest) = first_word(line.strip_prefix(b"USER")?);
        match first_word(rest).0 {
            b"PPID" => Some(Self::Processes),
            b"TID" => Some(Self::Threads),
            _ => None,
        }
    }

    /// `None` if the line is no row of it.
    pub fn add_row(self, line: &[u8], tracer: &mut Tracer<'_>) -> Option<()> {
        /// From `VSZ` to `S`.
        const COLUMNS_BEFORE_NAME: usize = 5;
        let (_user, rest) = first_word(line);
        let (pid, rest) = first_word(rest);
        let (other_id, rest) = first_word(rest);
        let pid = id(pid)?;
        let other_id = id(other_id)?;
        match self {
            Self::Threads => {
                tracer.process_table.list_thread(other_id, pid);
                tracer
                    .process_table
                    .list_name(other_id, rest.trim_ascii_end());
            }
            Self::Processes => {
                let rest = String::from_utf8_lossy(rest);
                let name = rest.split_whitespace().nth(COLUMNS_BEFORE_NAME)?;
                tracer.process_table.list_process(ListedProcess {
                    time_ns: u64::MAX,
                    pid,
                    parent_pid: Some(other_id),
                    command_line: name.trim_matches(['[', ']']).to_owned(),
                });
            }
        }
        Some(())
    }
}
