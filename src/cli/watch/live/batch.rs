//! Prints the summary of one interval.

use std::io::{self, Write};

use crate::record::linux::History;
use crate::render::{Renderer, Tabular};
use crate::{QueryOptions, Result, TableFormat};

pub(super) fn print(
    history: &History,
    slices: usize,
    mut options: QueryOptions,
    as_json: bool,
) -> Result<()> {
    let input = history.read(slices, &mut options.trace)?;
    let summary = input.query(&options)?.summary()?;
    let mut text = Vec::new();
    match as_json {
        true => serde_json::to_writer(&mut text, &summary).map_err(io::Error::from)?,
        false => Tabular::new(TableFormat::Text)
            .with_wording(options.wording)
            .render(&summary, &mut text)?,
    }
    text.push(b'\n');
    let mut out = io::stdout().lock();
    out.write_all(&text)?;
    Ok(out.flush()?)
}
