//! The amounts of a view as the page writes them.

use crate::profile::View;
use crate::text::{grouped, percent};

/// 0 if there is no whole.
pub(super) fn ratio(part: f64, whole: f64) -> f64 {
    if whole == 0.0 { 0.0 } else { part / whole }
}

/// The size of one of the view's amounts, with its unit.
pub(super) fn size(view: &View, value: i64) -> String {
    let quantity = view.format().quantity(value.saturating_abs());
    let is_count = quantity.symbol.is_empty() && quantity.number.fract() == 0.0;
    if is_count {
        grouped(quantity.number as u64)
    } else {
        quantity.to_string()
    }
}

fn sign(view: &View, value: i64) -> &'static str {
    match value {
        ..=-1 => "-",
        1.. if view.is_diff() => "+",
        _ => "",
    }
}

/// The same with its sign, which in a diff may be `+`.
pub(super) fn amount(view: &View, value: i64) -> String {
    format!("{}{}", sign(view, value), size(view, value))
}

/// An amount as a percentage of the view's total.
pub(super) fn share(view: &View, value: i64) -> String {
    format!(
        "{}{}",
        sign(view, value),
        percent(ratio(value as f64, view.total() as f64).abs())
    )
}
