//! Machine instructions with their weights, as plain data.

use super::charges::{Annotated, Charge, ChargeSheet, sampled_locations};
use super::disassemble::{Disassembly, Instruction};
use crate::messages::Warnings;
use crate::profile::{Pattern, View};
use crate::symbols::symbolizer::Symbolizer;

/// The machine code of a function.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct AnnotatedCode {
    /// The function's name.
    pub function: String,
    /// That of the whole function.
    pub charge: Charge,
    /// A caller's charge is on its call.
    pub instructions: Vec<(Instruction, Charge)>,
}

impl Symbolizer {
    /// The machine code of the sampled functions that match, or have a match inlined. A pattern
    /// that is a number, such as `0x401136`, chooses the function at that address.
    pub fn annotate_code(&self, view: &View, pattern: &Pattern) -> Annotated<AnnotatedCode> {
        let mut warnings = Warnings::default();
        let functions = annotate(view, pattern, self, &mut warnings);
        Annotated::new(view, functions, warnings)
    }
}

fn annotate(
    view: &View,
    pattern: &Pattern,
    symbolizer: &Symbolizer,
    warnings: &mut Warnings,
) -> Vec<AnnotatedCode> {
    let code = &view.profile().code;
    let address = match pattern.as_str().to_ascii_lowercase().strip_prefix("0x") {
        Some(digits) => u64::from_str_radix(digits, 16).ok(),
        None => pattern.as_str().parse().ok(),
    };
    let mut chosen = sampled_locations(view);
    if address.is_none() {
        let is_match: Vec<_> = code
            .functions
            .iter()
            .map(|function| pattern.is_match(view.profile().text(function.name)))
            .collect();
        chosen.retain(|&location| {
            code.locations[location]
                .lines
                .iter()
                .any(|line| is_match[line.function.index()])
        });
    }
    let mut functions = symbolizer.disassemble(
        code,
        &chosen,
        address,
        view.options().intel_syntax,
        warnings,
    );
    functions.sort_by(|a, b| a.function.cmp(&b.function));

    // Each function has a row for its whole, then one for each instruction.
    let mut tally = ChargeSheet::new(view);
    for function in &functions {
        let whole = tally.add_rows(1 + function.instructions.len());
        for &(location, instruction) in &function.locations {
            tally.link(location, whole, true);
            tally.link(location, whole + 1 + instruction, true);
        }
    }
    let mut rows = tally.sum().into_iter();
    let annotate = |function: Disassembly| AnnotatedCode {
        function: function.function,
        charge: rows.next().unwrap_or_default(),
        instructions: function.instructions.into_iter().zip(&mut rows).collect(),
    };
    functions.into_iter().map(annotate).collect()
}
