//! How much detail a report may hold, and the list of what it left out.

use crate::util::text::grouped;
use crate::{Message, Term};

/// The limits of the first attempt, which fits unless the names are very long.
const TABLE_ROWS: usize = 1_000;
const FUNCTIONS: usize = 600;
const CALLS: usize = 20;
const LISTED_FUNCTIONS: usize = 24_000;
const FLAME_NODES: usize = 8_000;
const STACK_NODES: usize = 400_000;
const OUTLINE_ROWS: usize = 250;
const SOURCE_ROWS: usize = 10_000;

pub(super) struct Budget {
    /// Every limit is divided by this.
    divisor: usize,
    pub omissions: Vec<Message>,
}

impl Budget {
    /// Ever tighter budgets, to try in turn until the page fits.
    pub fn attempts(omissions: &[Message]) -> impl Iterator<Item = Self> {
        [1, 2, 5, 12, 30, 100].into_iter().map(|divisor| Self {
            divisor,
            omissions: omissions.to_vec(),
        })
    }

    pub fn fullest() -> Self {
        Self {
            divisor: 1,
            omissions: Vec::new(),
        }
    }

    /// Graphs cannot be cut short, so they are the last thing to go.
    pub fn has_room_for_graphs(&self) -> bool {
        self.divisor < 100
    }

    pub fn functions(&self) -> usize {
        FUNCTIONS / self.divisor
    }

    /// Those whose totals a digest has.
    pub fn listed_functions(&self) -> usize {
        LISTED_FUNCTIONS / self.divisor
    }

    /// The nodes in the tree of all stacks. Only the first attempt holds the samples.
    pub fn stack_nodes(&self) -> Option<usize> {
        (self.divisor == 1).then_some(STACK_NODES)
    }

    /// Callers of one function, and as many callees.
    pub fn calls(&self) -> usize {
        (CALLS / self.divisor).max(5)
    }

    /// For each side and direction.
    pub fn flame_nodes(&self) -> usize {
        FLAME_NODES / self.divisor
    }

    pub fn outline_rows(&self) -> usize {
        OUTLINE_ROWS / self.divisor
    }

    pub fn source_rows(&self) -> usize {
        SOURCE_ROWS / self.divisor
    }

    pub fn omit(&mut self, text: Message) {
        if !self.omissions.contains(&text) {
            self.omissions.push(text);
        }
    }

    /// Notes that a list was cut, if it was, and which report has all of it.
    pub fn note_cut(&mut self, kept: usize, all: usize, what: &str, report: Term) {
        if kept < all {
            let [left_out, all] = [all - kept, all].map(|count| grouped(count as u64));
            let count = Message::from(format!("{left_out} of {all} {what}: "));
            self.omit(count + report + " has them all.");
        }
    }

    /// As many rows as a table may have.
    pub fn first_rows<'a, T>(
        &mut self,
        rows: &'a [T],
        what: &str,
        report: &'static str,
    ) -> &'a [T] {
        let kept = rows.len().min(TABLE_ROWS / self.divisor);
        self.note_cut(kept, rows.len(), what, Term::WholeReport(report));
        &rows[..kept]
    }
}
