//! Numbers as the page writes them.

use crate::profile::View;

/// With a comma between thousands.
pub(super) fn count(value: u64) -> String {
    let digits = value.to_string();
    let groups: Vec<_> = digits
        .as_bytes()
        .rchunks(3)
        .rev()
        .map(String::from_utf8_lossy)
        .collect();
    groups.join(",")
}

/// A size without its sign, to about three digits.
pub(super) fn rounded(value: f64) -> String {
    match value.abs() {
        0.0 => "0".to_owned(),
        size @ 99.95.. => count(size.round() as u64),
        size @ 0.995.. => format!("{size:.1}"),
        size @ 0.01.. => format!("{size:.2}"),
        size => format!("{size:.4}"),
    }
}

/// The same, with `+` or `-`.
pub(super) fn signed(value: f64) -> String {
    let sign = if value == 0.0 {
        ""
    } else {
        ["+", "-"][usize::from(value < 0.0)]
    };
    format!("{sign}{}", rounded(value))
}

/// 0 if there is no whole.
pub(super) fn ratio(part: f64, whole: f64) -> f64 {
    if whole == 0.0 { 0.0 } else { part / whole }
}

pub(super) fn percent(share: f64) -> String {
    format!("{:.1}%", share * 100.0)
}

pub(super) fn duration(seconds: f64) -> String {
    match seconds {
        0.9995.. => format!("{} s", rounded(seconds)),
        0.0009995.. => format!("{} ms", rounded(seconds * 1e3)),
        _ => format!("{} µs", rounded(seconds * 1e6)),
    }
}

/// The size of one of the view's weights, with its unit.
pub(super) fn size(view: &View, value: i64) -> String {
    let text = view.format.text(value.saturating_abs());
    text.parse().map_or(text, count)
}

fn sign(view: &View, value: i64) -> &'static str {
    match value {
        ..=-1 => "-",
        1.. if view.is_diff => "+",
        _ => "",
    }
}

/// The same with its sign, which in a diff may be `+`.
pub(super) fn amount(view: &View, value: i64) -> String {
    format!("{}{}", sign(view, value), size(view, value))
}

/// A weight as a percentage of the view's total.
pub(super) fn share(view: &View, value: i64) -> String {
    format!(
        "{}{}",
        sign(view, value),
        percent(ratio(value as f64, view.total as f64).abs())
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_keep_about_three_digits_and_their_unit() {
        assert_eq!(
            [0, 999, 13_987, 1_000_000].map(count),
            ["0", "999", "13,987", "1,000,000"]
        );
        assert_eq!(
            [0.0, 0.256, -11.74, 99.96, 1234.5].map(signed),
            ["0", "+0.26", "-11.7", "+100", "+1,235"]
        );
        assert_eq!(
            [0.000_042, 0.011_7, 0.999_9].map(duration),
            ["42.0 µs", "11.7 ms", "1.0 s"]
        );
    }
}
