//! Counts the lines of a text trace that are no events.

use crate::messages::{Warning, WarningKind};

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct SkippedLines {
    count: u64,
    first: u64,
}

impl SkippedLines {
    pub fn add(&mut self, first: u64, count: u64) {
        if self.count == 0 {
            self.first = first;
        }
        self.count += count;
    }

    pub fn warning(self) -> Option<Warning> {
        let lines = match self.count {
            0 => return None,
            1 => "1 line that is no whole event was".to_owned(),
            count => format!("{count} lines that are no whole events were"),
        };
        let text = format!("{lines} skipped, the first at line {}.", self.first);
        Some(Warning::new(WarningKind::Skipped, text).at_line(self.first))
    }
}
