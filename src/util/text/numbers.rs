//! Numbers and percentages as text.

use std::fmt::{self, Display};

/// A count with a comma between thousands: `13,987`.
pub fn grouped(count: u64) -> String {
    let digits = count.to_string();
    let groups: Vec<_> = digits
        .as_bytes()
        .rchunks(3)
        .rev()
        .map(String::from_utf8_lossy)
        .collect();
    groups.join(",")
}

/// A number with no more decimals than it needs.
pub fn decimal(number: f64, most_decimals: usize) -> String {
    let mut text = format!("{number:.most_decimals$}");
    if most_decimals > 0 {
        text.truncate(text.trim_end_matches('0').trim_end_matches('.').len());
    }
    text
}

/// A size without its sign, to about three digits.
pub fn rounded(value: f64) -> String {
    match value.abs() {
        0.0 => "0".to_owned(),
        size @ 99.95.. => grouped(size.round() as u64),
        size @ 0.995.. => format!("{size:.1}"),
        size @ 0.01.. => format!("{size:.2}"),
        size => format!("{size:.4}"),
    }
}

/// [`rounded`], with `+` or `-`.
pub fn signed(value: f64) -> String {
    let sign = match value {
        0.0 => "",
        ..0.0 => "-",
        _ => "+",
    };
    format!("{sign}{}", rounded(value))
}

/// A share as a percentage with one decimal: 0.625 is `62.5%`.
pub fn percent(share: f64) -> String {
    format!("{:.1}%", share * 100.0)
}

/// The size of a part beside its whole as pprof writes it, such as `62.50%`, `100%` or `0.012%`.
/// It takes a width.
#[derive(Clone, Copy, Debug)]
pub struct Percent(pub i64, pub i64);

impl Display for Percent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self(part, whole) = *self;
        let percent = if whole == 0 {
            0.0
        } else {
            (part as f64 / whole as f64).abs() * 100.0
        };
        let number = if (99.95..=100.05).contains(&percent) {
            "100".to_owned()
        } else if percent >= 1.0 {
            format!("{percent:.2}")
        } else {
            two_significant_digits(percent)
        };
        f.pad(&(number + "%"))
    }
}

/// C's `%.2g`, for a number from 0 to 1.
fn two_significant_digits(number: f64) -> String {
    const MAX_PLAIN_PLACES: usize = 4;
    let exact_place = if number == 0.0 {
        0.0
    } else {
        -number.log10().floor()
    };
    let mut place = exact_place as usize;
    let mut digits = number * 10_f64.powf(exact_place);
    if digits >= 9.95 {
        place -= 1;
        digits = 1.0;
    }
    if place <= MAX_PLAIN_PLACES {
        decimal(number, place + 1)
    } else {
        format!("{}e-{place:02}", decimal(digits, 1))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_keep_about_three_digits() {
        assert_eq!(
            [0, 999, 13_987, 1_000_000].map(grouped),
            ["0", "999", "13,987", "1,000,000"]
        );
        assert_eq!(
            [0.0, 0.256, -11.74, 99.96, 1234.5].map(signed),
            ["0", "+0.26", "-11.7", "+100", "+1,235"]
        );
    }

    #[test]
    fn small_percentages_keep_two_digits() {
        for (part, whole, expected) in [
            (0, 0, "0%"),
            (1, 3, "33.33%"),
            (9_996, 1_000_000, "1%"),
            (5, 1_000, "0.5%"),
            (12, 100_000, "0.012%"),
            (12, 100_000_000, "1.2e-05%"),
            (996, 1_000_000_000, "0.0001%"),
            (1, 10_000_000, "1e-05%"),
            (-1, 1, "100%"),
        ] {
            assert_eq!(Percent(part, whole).to_string(), expected);
        }
    }
}
