//! Units of measure, and values as text.

use std::fmt::{self, Display};

use crate::util::text::decimal;

#[derive(Debug, PartialEq)]
struct Unit {
    symbol: &'static str,
    /// In the singular and in lower case.
    names: &'static [&'static str],
    size: f64,
}

/// Units that convert to one another, from small to large.
#[derive(Debug, PartialEq)]
struct Family {
    units: &'static [Unit],
    /// The index of the unit for a value that asks for no other.
    usual: usize,
    /// The smaller units only let integers hold fractions: values are always shown in the usual
    /// unit, with up to this many decimals.
    fixed_point_decimals: Option<usize>,
}

const fn unit(symbol: &'static str, names: &'static [&'static str], size: f64) -> Unit {
    Unit {
        symbol,
        names,
        size,
    }
}

const KIB: f64 = 1024.0;

static FAMILIES: [Family; 5] = [
    Family {
        units: &[
            unit("B", &["b", "byte"], 1.0),
            unit("kB", &["kb", "kbyte", "kilobyte"], KIB),
            unit("MB", &["mb", "mbyte", "megabyte"], KIB * KIB),
            unit("GB", &["gb", "gbyte", "gigabyte"], KIB * KIB * KIB),
            unit("TB", &["tb", "tbyte", "terabyte"], KIB * KIB * KIB * KIB),
            unit(
                "PB",
                &["pb", "pbyte", "petabyte"],
                KIB * KIB * KIB * KIB * KIB,
            ),
        ],
        usual: 0,
        fixed_point_decimals: None,
    },
    Family {
        units: &[
            unit("ns", &["ns", "nanosecond"], 1.0),
            unit("us", &["us", "μs", "µs", "microsecond"], 1e3),
            unit("ms", &["ms", "millisecond"], 1e6),
            unit("s", &["s", "sec", "second"], 1e9),
            unit("hrs", &["hr", "hour"], 3.6e12),
        ],
        usual: 3,
        fixed_point_decimals: None,
    },
    Family {
        units: &[
            unit("n*GCU", &["nanogcu"], 1e-9),
            unit("u*GCU", &["microgcu"], 1e-6),
            unit("m*GCU", &["milligcu"], 1e-3),
            unit("GCU", &["gcu"], 1.0),
            unit("k*GCU", &["kilogcu"], 1e3),
            unit("M*GCU", &["megagcu"], 1e6),
            unit("G*GCU", &["gigagcu"], 1e9),
            unit("T*GCU", &["teragcu"], 1e12),
            unit("P*GCU", &["petagcu"], 1e15),
        ],
        usual: 3,
        fixed_point_decimals: None,
    },
    Family {
        units: &[
            unit("uHz", &["microhertz"], 1.0),
            unit("mHz", &["millihertz"], 1e3),
            unit("/s", &["hertz"], 1e6),
        ],
        usual: 2,
        fixed_point_decimals: Some(2),
    },
    Family {
        units: &[
            unit("millionths", &[], 1.0),
            unit("thousandths", &[], 1e3),
            unit("", &[], 1e6),
        ],
        usual: 2,
        fixed_point_decimals: Some(6),
    },
];

impl Family {
    fn find(&'static self, name: &str) -> Option<&'static Unit> {
        let singular = name
            .strip_suffix(['s', 'S'])
            .filter(|stem| stem.chars().count() > 1)
            .unwrap_or(name);
        let is_named = |unit: &&Unit| {
            unit.names
                .iter()
                .any(|known| known.eq_ignore_ascii_case(singular))
        };
        self.units
            .iter()
            .find(|unit| is_named(unit) || (!name.is_empty() && unit.symbol == name))
    }
}

fn find(name: &str) -> Option<(&'static Family, &'static Unit)> {
    FAMILIES
        .iter()
        .find_map(|family| Some((family, family.find(name)?)))
}

/// Asks for the largest unit in which a value is at least 1.
pub(super) const AUTO: &str = "auto";
/// Asks for the largest unit that fits, and lets a report choose one unit for all its values.
const MINIMUM: &str = "minimum";

/// A number with the symbol of its unit.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Quantity<'a> {
    /// In that unit.
    pub number: f64,
    /// Such as `ms`; empty for a count.
    pub symbol: &'a str,
    fixed_point_decimals: Option<usize>,
}

impl<'a> Quantity<'a> {
    /// A value in the largest unit in which it is at least 1.
    pub fn fitted(value: i64, unit: &str) -> Self {
        Self::new(value, unit, AUTO)
    }

    /// Converts a value. One in an unknown unit is only given the new unit's name.
    pub fn new(value: i64, from: &str, to: &'a str) -> Self {
        let Some((family, from)) = find(from) else {
            let is_bare = matches!(to, "count" | "sample" | "unit" | MINIMUM | AUTO);
            return Self {
                number: value as f64,
                symbol: if is_bare { "" } else { to },
                fixed_point_decimals: None,
            };
        };
        let amount = value as f64 * from.size;
        let unit = match to {
            _ if family.fixed_point_decimals.is_some() => None,
            MINIMUM | AUTO => family
                .units
                .iter()
                .rfind(|unit| amount.abs() / unit.size >= 1.0),
            _ => family.find(to),
        };
        let unit = unit.unwrap_or(&family.units[family.usual]);
        Self {
            number: amount / unit.size,
            symbol: unit.symbol,
            fixed_point_decimals: family.fixed_point_decimals,
        }
    }
}

impl Display for Quantity<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let text = match self.fixed_point_decimals {
            Some(decimals) => decimal(self.number, decimals),
            None => format!("{:.2}", self.number),
        };
        match text.strip_suffix(".00").unwrap_or(&text) {
            "0" | "-0" => f.pad("0"),
            number => f.pad(&[number, self.symbol].concat()),
        }
    }
}

/// How many of `to` make one `from`, if they measure the same thing.
pub(super) fn ratio(from: &str, to: &str) -> Option<f64> {
    if from == to {
        return Some(1.0);
    }
    // Whole counts are left out of their family, as pprof prints them with any unit that is asked
    // for.
    let [.., counts] = &FAMILIES;
    let find = |name| {
        if name == "count" {
            Some((counts, &counts.units[counts.usual]))
        } else {
            find(name)
        }
    };
    let (from_family, from) = find(from)?;
    let (to_family, to) = find(to)?;
    (from_family == to_family).then(|| from.size / to.size)
}

/// How a report writes the values of one sample type.
#[derive(Clone, Debug)]
pub struct ValueFormat {
    from: String,
    to: String,
    factor: f64,
}

impl ValueFormat {
    pub(super) fn new(
        sample_unit: &str,
        wanted_unit: Option<&str>,
        divide_by: Option<f64>,
    ) -> Self {
        Self {
            from: sample_unit.to_owned(),
            to: wanted_unit.unwrap_or(MINIMUM).to_owned(),
            factor: divide_by.map_or(1.0, f64::recip),
        }
    }

    /// The value after the options' `divide_by`, still in the sample type's unit.
    pub fn divided(&self, value: i64) -> i64 {
        if self.factor == 1.0 {
            value
        } else {
            (value as f64 * self.factor) as i64
        }
    }

    /// The value in the unit that it is shown in.
    pub(crate) fn quantity(&self, value: i64) -> Quantity<'_> {
        Quantity::new(self.divided(value), &self.from, &self.to)
    }

    /// Such as `1.25s`.
    pub fn text(&self, value: i64) -> String {
        self.quantity(value).to_string()
    }

    /// A label's number, in the unit that was asked for.
    pub fn label(&self, number: i64, unit: &str) -> String {
        Quantity::new(number, unit, &self.to).to_string()
    }

    /// The value for another program to read: no symbol, and every value in the same unit.
    pub fn bare(&self, value: i64) -> String {
        let quantity = self.quantity(value);
        let is_converted =
            quantity.fixed_point_decimals.is_some() || !matches!(&*self.to, MINIMUM | AUTO);
        if is_converted {
            decimal(quantity.number, 9)
        } else {
            self.divided(value).to_string()
        }
    }

    /// Settles on one unit for a whole report, unless one was asked for. It is that of the smallest
    /// value, or the next up if that value is tiny beside the total and still shows in two
    /// decimals.
    #[must_use]
    pub(crate) fn fitted(&self, smallest: i64, total: i64) -> Self {
        if self.to != MINIMUM {
            return self.clone();
        }
        let smallest = self.divided(smallest);
        let total = self.divided(total);
        let symbol = |value| Quantity::new(value, &self.from, AUTO).symbol;
        let hundredfold = smallest.saturating_mul(100);
        let is_tiny = symbol(smallest) != symbol(total) && hundredfold < total;
        let to = match symbol(if is_tiny { hundredfold } else { smallest }) {
            "" => &self.from,
            symbol => symbol,
        };
        Self {
            to: to.to_owned(),
            ..self.clone()
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_take_the_largest_unit_that_fits() {
        let text = |value, unit| ValueFormat::new(unit, None, None).text(value);
        assert_eq!(text(-1_500_000, "nanoseconds"), "-1.50ms");
        assert_eq!(text(2048, "Bytes"), "2kB");
        assert_eq!(text(12_500, "millihertz"), "12.5/s");
        assert_eq!(text(100_000, "millihertz"), "100/s");
        assert_eq!(text(40_000, "microhertz"), "0.04/s");
        assert_eq!(text(1_250, "thousandths"), "1.25");
        assert_eq!(text(i64::MIN, "count"), "-9223372036854775808");
    }
}
