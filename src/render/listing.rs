//! Source lines and machine code with their amounts, in pprof's layout.

use std::io::{self, Write};

use super::renderer::Renderer;
use crate::Result;
use crate::symbols::{Annotated, AnnotatedCode, AnnotatedSource, Charge};
use crate::util::text::{Percent, Terminal, file_name};

/// Annotated source or machine code: pprof's `list` and `disasm`.
#[derive(Clone, Copy, Debug, Default)]
pub struct Listing;

impl Renderer<Annotated<AnnotatedSource>> for Listing {
    fn render(&self, source: &Annotated<AnnotatedSource>, out: &mut dyn Write) -> Result<()> {
        write_total(source, out)?;
        for function in &source.functions {
            let title = match function.file.as_str() {
                "" => function.function.clone(),
                file => format!("{} in {file}", function.function),
            };
            write_heading(source, &title, function.charge, out)?;
            for line in &function.lines {
                let text: Vec<_> = line
                    .text
                    .split('\t')
                    .map(|part| Terminal(part).to_string())
                    .collect();
                let text = match (line.number, function.is_found) {
                    (0, _) => " (no line number)".to_owned(),
                    (_, false) => " (no source)".to_owned(),
                    (_, true) => text.join("\t"),
                };
                writeln!(
                    out,
                    "{} {:>6}:{text}",
                    columns(source, line.charge),
                    line.number
                )?;
            }
        }
        Ok(())
    }
}

impl Renderer<Annotated<AnnotatedCode>> for Listing {
    fn render(&self, code: &Annotated<AnnotatedCode>, out: &mut dyn Write) -> Result<()> {
        write_total(code, out)?;
        for function in &code.functions {
            write_heading(code, &function.function, function.charge, out)?;
            let mut previous = String::new();
            for (instruction, charge) in &function.instructions {
                let inlined = Some(&instruction.function)
                    .filter(|name| !name.is_empty() && **name != function.function);
                let inlined = inlined.map(|name| format!("{name} ")).unwrap_or_default();
                let source = format!(
                    "{inlined}{}:{}",
                    file_name(&instruction.file),
                    instruction.line
                );
                let text = Terminal(&instruction.text);
                write!(
                    out,
                    "{} {:>10x}: ",
                    columns(code, *charge),
                    instruction.address
                )?;
                if instruction.line != 0 && (source != previous || *charge != Charge::default()) {
                    writeln!(out, "{text:<44} ;{}", Terminal(&source))?;
                } else {
                    writeln!(out, "{text}")?;
                }
                previous = source;
            }
        }
        Ok(())
    }
}

fn write_total<T>(all: &Annotated<T>, out: &mut dyn Write) -> io::Result<()> {
    for caveat in &all.caveats {
        writeln!(out, "{}", Terminal(caveat))?;
    }
    writeln!(out, "Total: {}", Terminal(&all.format.text(all.total)))
}

fn write_heading<T>(
    all: &Annotated<T>,
    title: &str,
    charge: Charge,
    out: &mut dyn Write,
) -> io::Result<()> {
    let [flat, cum] = [charge.flat, charge.cum].map(|value| all.format.text(value));
    let share = Percent(charge.cum, all.total);
    writeln!(out, "ROUTINE ======================== {}", Terminal(title))?;
    writeln!(
        out,
        "{:>10} {:>10} (flat, cum) {share:>6} of Total",
        Terminal(&flat),
        Terminal(&cum)
    )
}

fn columns<T>(all: &Annotated<T>, charge: Charge) -> String {
    let [flat, cum] = [charge.flat, charge.cum].map(|value| {
        if value == 0 {
            ".".into()
        } else {
            all.format.text(value)
        }
    });
    format!("{:>10} {:>10}", Terminal(&flat), Terminal(&cum))
}
