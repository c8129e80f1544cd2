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

/// The numbers that stand for one kind of name.
pub(super) struct Numbers {
    by_index: Vec<u32>,
    count: u32,
}

impl Numbers {
    pub fn new(name_count: usize) -> Self {
        Self { by_index: vec![0; name_count], count: 0 }
    }

    /// Writes `fn=(7) name` where a name is first used, and `fn=(7)` from then on. With the number
    /// in front, a name that itself starts like one is read whole.
    #[inline]
    pub fn push<'a>(&mut self, text: &mut Vec<u8>, key: &str, index: usize, name: impl FnOnce() -> &'a str) {
        let is_new = self.by_index[index] == 0;
        if is_new {
            self.count += 1;
            self.by_index[index] = self.count;
        }
        text.extend_from_slice(key.as_bytes());
        push_number::<10>(text, "(", self.by_index[index].into());
        text.push(b')');
        if is_new {
            let name = Some(name().trim()).filter(|name| !name.is_empty()).unwrap_or(UNKNOWN);
            text.extend_from_slice(format!(" {}", Terminal(name)).as_bytes());
        }
        text.push(b'\n');
    }
}
