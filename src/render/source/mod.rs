//! `list` and `disasm`: source lines and machine code with their weights, in pprof's layout.

mod instructions;
mod lines;
mod tally;

use std::io::Write;

pub(crate) use instructions::annotate_code;
pub(crate) use lines::annotate_source;
use tally::Weights;

use super::terminal::Terminal;
use crate::messages::Warnings;
use crate::profile::{Percent, View, file_name, pattern};
use crate::symbols::Symbolizer;
use crate::{Error, ErrorKind, Result};

pub(crate) fn list(
    view: &View,
    functions: &str,
    symbolizer: &mut Symbolizer,
    warnings: &mut Warnings,
    out: &mut dyn Write,
) -> Result<()> {
    let routines = annotate_source(
        view,
        &pattern("list", functions)?,
        &symbolizer.sources,
        warnings,
    );
    if routines.is_empty() && view.emptiness.is_none() {
        return Err(Error::new(
            ErrorKind::NoMatch,
            format!(
                "no sampled function or file matches `{functions}`; `wakegraph top` shows the names"
            ),
        ));
    }
    writeln!(out, "Total: {}", Terminal(&view.format.text(view.total)))?;
    for routine in routines {
        let place = if routine.file.is_empty() {
            String::new()
        } else {
            format!(" in {}", routine.file)
        };
        write_heading(view, &(routine.function + &place), routine.weights, out)?;
        for line in routine.lines {
            let text: Vec<_> = line
                .text
                .split('\t')
                .map(|part| Terminal(part).to_string())
                .collect();
            let text = match (line.number, routine.is_found) {
                (0, _) => " (no line number)".to_owned(),
                (_, false) => " (no source)".to_owned(),
                (_, true) => text.join("\t"),
            };
            writeln!(
                out,
                "{} {:>6}:{text}",
                columns(view, line.weights),
                line.number
            )?;
        }
    }
    Ok(())
}

pub(crate) fn disasm(
    view: &View,
    functions: &str,
    symbolizer: &mut Symbolizer,
    warnings: &mut Warnings,
    out: &mut dyn Write,
) -> Result<()> {
    let routines = annotate_code(view, &pattern("disasm", functions)?, symbolizer, warnings);
    if routines.is_empty() && view.emptiness.is_none() {
        return Err(Error::new(
            ErrorKind::NoMatch,
            format!(
                "found no machine code for `{functions}`; it takes a name that `wakegraph top` shows or an address \
             in that function, and needs the binary (--symbol-path)"
            ),
        ));
    }
    writeln!(out, "Total: {}", Terminal(&view.format.text(view.total)))?;
    for routine in routines {
        write_heading(view, &routine.function, routine.weights, out)?;
        let mut previous = String::new();
        for (instruction, weights) in &routine.instructions {
            let inlined = Some(&instruction.function)
                .filter(|name| !name.is_empty() && **name != routine.function);
            let inlined = inlined.map(|name| format!("{name} ")).unwrap_or_default();
            let source = format!(
                "{inlined}{}:{}",
                file_name(&instruction.file),
                instruction.line
            );
            let columns = columns(view, *weights);
            let address = instruction.address;
            let text = Terminal(&instruction.text);
            if instruction.line != 0 && (source != previous || *weights != Weights::default()) {
                writeln!(
                    out,
                    "{columns} {address:>10x}: {text:<44} ;{}",
                    Terminal(&source)
                )?;
            } else {
                writeln!(out, "{columns} {address:>10x}: {text}")?;
            }
            previous = source;
        }
    }
    Ok(())
}

fn write_heading(view: &View, title: &str, weights: Weights, out: &mut dyn Write) -> Result<()> {
    let [flat, cum] = [weights.flat, weights.cum].map(|value| view.format.text(value));
    let share = Percent(weights.cum, view.total);
    writeln!(out, "ROUTINE ======================== {}", Terminal(title))?;
    Ok(writeln!(
        out,
        "{:>10} {:>10} (flat, cum) {share:>6} of Total",
        Terminal(&flat),
        Terminal(&cum)
    )?)
}

fn columns(view: &View, weights: Weights) -> String {
    let [flat, cum] = [weights.flat, weights.cum].map(|value| {
        if value == 0 {
            ".".into()
        } else {
            view.format.text(value)
        }
    });
    format!("{:>10} {:>10}", Terminal(&flat), Terminal(&cum))
}
