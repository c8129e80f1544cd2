//! Writes lines of text from an input so that each stays one inert line.

use std::io::{self, Write};

use crate::util::text::Terminal;

pub(super) fn write_lines(
    lines: impl IntoIterator<Item = impl AsRef<str>>,
    out: &mut dyn Write,
) -> io::Result<()> {
    lines
        .into_iter()
        .try_for_each(|line| writeln!(out, "{}", Terminal(line.as_ref())))
}
