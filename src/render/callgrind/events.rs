//! Turns sample types into callgrind's events, whose costs cannot be negative.

use foldhash::HashSet;

use crate::Result;
use crate::graph::Side;
use crate::profile::View;

pub(super) struct Event {
    /// One word.
    pub name: String,
    pub description: String,
    /// The stack of a joined sample that its cost flows through.
    pub side: Side,
    column: usize,
    /// -1 for an event that counts decreases.
    sign: i64,
}

impl Event {
    pub fn cost(&self, values: &[i64]) -> i64 {
        (values[self.column] * self.sign).max(0)
    }
}

/// The chosen sample type comes first, as viewers open on the first event.
pub(super) fn events(view: &View) -> Result<Vec<Event>> {
    let profile = &view.profile;
    let others = (0..profile.sample_types.len()).filter(|&column| column != view.sample_index);
    let sides: &[_] = if view.is_joined {
        &[(Side::Woken, ""), (Side::Waker, " by waker")]
    } else {
        &[(Side::Woken, "")]
    };
    let mut events = Vec::new();
    let mut names = HashSet::default();
    for column in std::iter::once(view.sample_index).chain(others) {
        profile.check_sums(column)?;
        let is_signed = profile.has_base || profile.samples.column(column).any(|value| value < 0);
        let signs: &[_] = if is_signed {
            &[(1, " increase"), (-1, " decrease")]
        } else {
            &[(1, "")]
        };
        let kind = profile.sample_types[column];
        for &(side, side_words) in sides {
            for &(sign, sign_words) in signs {
                let words = format!("{}{side_words}{sign_words}", view.text(kind.name));
                let mut name = words.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
                if !name.starts_with(|c: char| c.is_ascii_alphabetic()) {
                    name.insert_str(0, "event");
                }
                while !names.insert(name.clone()) {
                    name += &format!("_{column}");
                }
                events.push(Event {
                    name,
                    description: format!("{words} ({})", view.text(kind.unit)),
                    side,
                    column,
                    sign,
                });
            }
        }
    }
    Ok(events)
}
