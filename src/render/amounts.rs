//! A view's amounts as pages and pictures write them. `templates/scripts/amounts.js` does the same.

use serde::Serialize;

use crate::profile::{Quantity, View};
use crate::util::text::{grouped, percent};

/// 0 if there is no whole.
pub(super) fn ratio(part: f64, whole: f64) -> f64 {
    if whole == 0.0 { 0.0 } else { part / whole }
}

/// Hours would be hard to compare with the seconds beside them, so they come only if asked for.
fn quantity(view: &View, value: i64) -> Quantity<'_> {
    match view.format().quantity(value) {
        hours if hours.symbol == "hrs" && view.options().unit.is_none() => {
            Quantity::new(view.format().divided(value), view.sample_type().unit, "s")
        }
        other => other,
    }
}

/// The size of one of the view's amounts, with its unit.
pub(super) fn size(view: &View, value: i64) -> String {
    let quantity = quantity(view, value.saturating_abs());
    let text = quantity.to_string();
    let digits = text.bytes().take_while(u8::is_ascii_digit).count();
    text[..digits]
        .parse()
        .map_or(text.clone(), |whole| grouped(whole) + &text[digits..])
}

fn sign(view: &View, value: i64) -> &'static str {
    match value {
        ..=-1 => "-",
        1.. if view.is_diff() => "+",
        _ => "",
    }
}

/// One of the view's amounts with its sign, which in a diff may be `+`.
pub(super) fn amount(view: &View, value: i64) -> String {
    format!("{}{}", sign(view, value), size(view, value))
}

/// An amount as a percentage of the view's total. A mean is no part of anything, and has none.
pub(super) fn share(view: &View, value: i64) -> Option<String> {
    let share = percent(ratio(value as f64, view.total() as f64).abs());
    (!view.options().mean).then(|| format!("{}{share}", sign(view, value)))
}

/// What a script needs to write a view's amounts.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Scale {
    total: i64,
    /// Each with its size, the smallest first.
    units: Vec<(f64, String)>,
    is_diff: bool,
    is_mean: bool,
}

impl Scale {
    pub fn of(view: &View) -> Self {
        // The units are found by trying each power of ten.
        let mut units: Vec<(f64, String)> = Vec::new();
        for value in (0..=18).map(|power| 10_i64.pow(power)) {
            let quantity = quantity(view, value);
            // The last try for a unit is the one that `divide_by` rounds least.
            units.pop_if(|(size, symbol)| !size.is_finite() || symbol == quantity.symbol);
            units.push((value as f64 / quantity.number, quantity.symbol.to_owned()));
        }
        Self {
            total: view.total(),
            units,
            is_diff: view.is_diff(),
            is_mean: view.options().mean,
        }
    }
}
