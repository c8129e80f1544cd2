//! Lengths of time and points in time as text.

use jiff::Timestamp;
use jiff::tz::TimeZone;

use super::numbers::{decimal, rounded};

/// For a table, where figures line up: `42.0 µs`, `11.7 ms`, `1.0 s`.
pub fn duration(seconds: f64) -> String {
    match seconds {
        0.9995.. => format!("{} s", rounded(seconds)),
        0.0009995.. => format!("{} ms", rounded(seconds * 1e3)),
        _ => format!("{} µs", rounded(seconds * 1e6)),
    }
}

/// For a sentence: `380 µs`, `11.7 ms`, `100 ms`, `1.02 s`.
pub fn duration_in_prose(nanoseconds: f64) -> String {
    let (amount, unit) = match nanoseconds {
        1e9.. => (nanoseconds / 1e9, "s"),
        1e6.. => (nanoseconds / 1e6, "ms"),
        _ => return format!("{:.0} µs", nanoseconds / 1e3),
    };
    let decimals = match amount {
        99.95.. => 0,
        10.0.. => 1,
        _ => 2,
    };
    format!("{} {unit}", decimal(amount, decimals))
}

/// A time since 1970 to the second, in this machine's time zone. `None` for 0, which is no time.
pub fn date_time(nanoseconds: i64) -> Option<String> {
    local_time(nanoseconds, "%Y-%m-%d %H:%M:%S %Z")
}

/// [`date_time`], with the fraction of a second and the zone's offset.
pub fn exact_date_time(nanoseconds: i64) -> Option<String> {
    local_time(nanoseconds, "%Y-%m-%d %H:%M:%S%.f %z %Z")
}

fn local_time(nanoseconds: i64, format: &str) -> Option<String> {
    let time = Timestamp::from_nanosecond(nanoseconds.into())
        .ok()
        .filter(|_| nanoseconds != 0)?;
    Some(
        time.to_zoned_datetime(TimeZone::system())
            .strftime(format)
            .to_string(),
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn durations_take_the_unit_that_fits() {
        assert_eq!(
            [0.000_042, 0.011_7, 0.999_9].map(duration),
            ["42.0 µs", "11.7 ms", "1.0 s"]
        );
        assert_eq!(
            [380e3, 11.7e6, 100e6, 1.02e9].map(duration_in_prose),
            ["380 µs", "11.7 ms", "100 ms", "1.02 s"]
        );
    }
}
