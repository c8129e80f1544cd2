//! Numbers and names as the format spells them. A large profile has millions, so they are put
//! together as bytes, not formatted.

use crate::render::terminal::Terminal;

/// What callgrind itself writes for a file or object that it does not know.
pub(super) const UNKNOWN: &str = "???";

#[inline]
pub(super) fn push_number<const RADIX: u64>(text: &mut Vec<u8>, prefix: &str, mut number: u64) {
    let (mut digits, mut start) = ([0; 20], 20);
    while number > 0 || start == digits.len() {
        start -= 1;
        digits[start] = b"0123456789abcdef"[(number % RADIX) as usize];
        number /= RADIX;
    }
    text.extend_from_slice(prefix.as_bytes());
    text.extend_from_slice(&digits[start..]);
}

/// Where a name is used: above the cost line with this index, or as what that line calls.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Mention {
    Heading(usize),
    Callee(usize),
}

/// The numbers that stand for one kind of name, and where each is first used.
pub(super) struct Numbers {
    by_index: Vec<Option<(u32, Mention)>>,
    count: u32,
}

impl Numbers {
    pub fn new(name_count: usize) -> Self {
        Self { by_index: vec![None; name_count], count: 0 }
    }

    /// Takes the mentions in the order of the file. Returns whether this is the name's first.
    pub fn note(&mut self, index: usize, mention: Mention) -> bool {
        let is_first = self.by_index[index].is_none();
        if is_first {
            self.count += 1;
            self.by_index[index] = Some((self.count, mention));
        }
        is_first
    }

    /// Writes `fn=(7) name` where a name is first used, and `fn=(7)` from then on. With the number
    /// in front, a name that itself starts like one is read whole.
    #[inline]
    pub fn push<'a>(&self, text: &mut Vec<u8>, key: &str, index: usize, at: Mention, name: impl FnOnce() -> &'a str) {
        let (number, first) = self.by_index[index].unwrap_or((0, at));
        text.extend_from_slice(key.as_bytes());
        push_number::<10>(text, "(", number.into());
        text.push(b')');
        if at == first {
            let name = Some(name().trim()).filter(|name| !name.is_empty()).unwrap_or(UNKNOWN);
            text.extend_from_slice(format!(" {}", Terminal(name)).as_bytes());
        }
        text.push(b'\n');
    }
}
