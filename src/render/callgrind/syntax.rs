//! Numbers and names as the format spells them. A large profile has millions, so they are put
//! together as bytes, not formatted.

use std::hash::Hash;

use foldhash::HashMap;

use crate::util::text::Terminal;

/// What callgrind itself writes for a file or object that it does not know.
pub(super) const UNKNOWN: &str = "???";

pub(super) fn push_number<const RADIX: u64>(text: &mut Vec<u8>, prefix: &str, mut number: u64) {
    text.extend_from_slice(prefix.as_bytes());
    let start = text.len();
    while number > 0 || text.len() == start {
        text.push(b"0123456789abcdef"[(number % RADIX) as usize]);
        number /= RADIX;
    }
    text[start..].reverse();
}

/// Where a name is used: above a cost line, or as what that line calls.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Mention(usize);

impl Mention {
    pub fn heading(line: usize) -> Self {
        Self(2 * line)
    }

    pub fn callee(line: usize) -> Self {
        Self(2 * line + 1)
    }
}

/// The number that stands for a name, and where it is first used.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Alias {
    number: u32,
    first: Mention,
}

impl Alias {
    /// Writes `fn=(7) name` where a name is first used, and `fn=(7)` from then on. With the number
    /// in front, a name that itself starts like one is read whole.
    pub fn push<'a>(
        self,
        text: &mut Vec<u8>,
        key: &str,
        at: Mention,
        name: impl FnOnce() -> &'a str,
    ) {
        text.extend_from_slice(key.as_bytes());
        push_number::<10>(text, "(", self.number.into());
        text.push(b')');
        if at == self.first {
            let name = Some(name().trim())
                .filter(|name| !name.is_empty())
                .unwrap_or(UNKNOWN);
            text.extend_from_slice(format!(" {}", Terminal(name)).as_bytes());
        }
        text.push(b'\n');
    }
}

/// The aliases of one kind of name.
#[derive(Default)]
pub(super) struct Aliases<Name>(HashMap<Name, Alias>);

impl<Name: Eq + Hash> Aliases<Name> {
    /// Takes the mentions in the order of the file.
    pub fn of(&mut self, name: Name, at: Mention) -> Alias {
        let number = self.0.len() as u32 + 1;
        *self.0.entry(name).or_insert(Alias { number, first: at })
    }
}
