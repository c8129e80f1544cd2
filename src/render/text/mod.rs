//! The text reports on a profile. Those that pprof also has are laid out as it lays them out.

mod call_tree;
mod graph;
mod raw;
mod samples;

use std::io::{self, Write};

pub(crate) use call_tree::calltree;
pub(crate) use graph::{peek, top, tree};
pub(crate) use raw::raw;
pub(crate) use samples::{comments, tags, traces};

use super::terminal::Terminal;

fn write_lines(
    lines: impl IntoIterator<Item = impl AsRef<str>>,
    out: &mut dyn Write,
) -> io::Result<()> {
    lines
        .into_iter()
        .try_for_each(|line| writeln!(out, "{}", Terminal(line.as_ref())))
}
