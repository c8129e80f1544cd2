//! Turns sample types into callgrind's events, whose costs cannot be negative.

use foldhash::HashSet;

use crate::Result;
use crate::profile::{Role, View};

pub(super) struct CostEvent {
    /// One word.
    pub name: String,
    pub description: String,
    /// The stack of a joined sample that its cost flows through.
    pub role: Role,
    column: usize,
    /// -1 for an event that counts decreases.
    sign: i64,
}

impl CostEvent {
    pub fn cost(&self, values: &[i64]) -> i64 {
        (values[self.column] * self.sign).max(0)
    }
}

/// The chosen sample type comes first, as viewers open on the first event.
pub(super) fn events(view: &View) -> Result<Vec<CostEvent>> {
    let profile = view.profile();
    let others = (0..profile.sample_types().len()).filter(|&column| column != view.sample_index());
    let sides: &[_] = if view.is_joined() {
        &[(Role::Woken, ""), (Role::Waker, " by waker")]
    } else {
        &[(Role::Woken, "")]
    };
    let mut events = Vec::new();
    let mut names = HashSet::default();
    for column in std::iter::once(view.sample_index()).chain(others) {
        profile.check_sums(column)?;

        let signs: &[_] = if profile.is_signed(column) {
            &[(1, " increase"), (-1, " decrease")]
        } else {
            &[(1, "")]
        };
        let kind = profile.sample_types().nth(column).unwrap_or_default();
        for &(role, side_words) in sides {
            for &(sign, sign_words) in signs {
                let words = format!("{}{side_words}{sign_words}", kind.name);
                let mut name = words.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
                if !name.starts_with(|c: char| c.is_ascii_alphabetic()) {
                    name.insert_str(0, "event");
                }
                while !names.insert(name.clone()) {
                    name += &format!("_{column}");
                }
                events.push(CostEvent {
                    name,
                    description: format!("{words} ({})", kind.unit),
                    role,
                    column,
                    sign,
                });
            }
        }
    }
    Ok(events)
}

/// The sample type that counts samples, if there is one. The chosen one goes first.
pub(super) fn count_column(view: &View) -> Option<usize> {
    let types: Vec<_> = view.profile().sample_types().collect();
    let mut columns = std::iter::once(view.sample_index()).chain(0..types.len());
    columns.find(|&column| types.get(column).is_some_and(|kind| kind.unit == "count"))
}

/// How many samples a row of a profile stands for.
pub(super) fn sample_count(count_column: Option<usize>, values: &[i64]) -> i64 {
    count_column.map_or(1, |column| values[column].saturating_abs())
}
