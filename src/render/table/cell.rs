//! A table's values, which each medium formats in its own way.

use crate::util::text::{Terminal, duration, grouped, percent, rounded, signed};

#[derive(Clone, Debug, Default)]
pub(crate) enum Value {
    #[default]
    Unknown,
    /// From the input, so it is escaped, and cut if there is no room.
    Text(String),
    Id(u32),
    Count(u64),
    Figure(f64),
    /// A figure with its sign.
    Change(f64),
    Percent(f64),
    /// An amount of the unit that the column names, and that unit in seconds.
    Time(f64, f64),
    /// A figure that is formatted already, and the number that it sorts by.
    Formatted(String, f64),
    /// Entry `n` counts the intervals from 2ⁿ µs.
    Intervals(Vec<u64>),
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Cell {
    pub value: Value,
    /// Small print beside it on a page.
    pub note: Option<String>,
    /// A share from -1 to 1, which a page draws as a bar.
    pub bar: Option<f64>,
    /// In place of its column's, on a terminal.
    pub decimals: Option<usize>,
    /// A page does not cut it.
    pub is_whole: bool,
    pub is_stressed: bool,
}

impl From<Value> for Cell {
    fn from(value: Value) -> Self {
        Self {
            value,
            ..Self::default()
        }
    }
}

impl Cell {
    fn known<T>(value: impl Into<Option<T>>, kind: impl Fn(T) -> Value) -> Self {
        value.into().map(kind).unwrap_or_default().into()
    }

    pub fn text<'a>(text: impl Into<Option<&'a str>>) -> Self {
        Value::Text(text.into().unwrap_or_default().to_owned()).into()
    }

    pub fn id(id: impl Into<Option<u32>>) -> Self {
        Self::known(id, Value::Id)
    }

    pub fn count(count: impl Into<Option<u64>>) -> Self {
        Self::known(count, Value::Count)
    }

    pub fn figure(figure: impl Into<Option<f64>>) -> Self {
        Self::known(figure, Value::Figure)
    }

    pub fn change(change: impl Into<Option<f64>>) -> Self {
        Self::known(change, Value::Change)
    }

    /// Unknown if the whole is nothing.
    pub fn share(part: f64, whole: f64) -> Self {
        match whole > 0.0 {
            true => Self::from(Value::Percent(100.0 * part / whole)).with_bar(part / whole),
            false => Self::default(),
        }
    }

    pub fn ms(ms: impl Into<Option<f64>>) -> Self {
        Self::known(ms, |ms| Value::Time(ms, 1e-3))
    }

    pub fn us(us: impl Into<Option<f64>>) -> Self {
        Self::known(us, |us| Value::Time(us, 1e-6))
    }

    pub fn formatted(text: String, sorts_as: f64) -> Self {
        Value::Formatted(text, sorts_as).into()
    }

    pub fn with_bar(self, share: impl Into<Option<f64>>) -> Self {
        Self {
            bar: share.into(),
            ..self
        }
    }

    pub fn with_note(self, note: Option<impl ToString>) -> Self {
        Self {
            note: note.map(|note| note.to_string()),
            ..self
        }
    }

    pub fn is_blank(&self) -> bool {
        match &self.value {
            Value::Unknown => true,
            Value::Text(text) => text.is_empty(),
            Value::Intervals(counts) => counts.iter().all(|&count| count == 0),
            _ => false,
        }
    }

    /// Plain digits, and text without control characters.
    pub fn for_terminal(&self, decimals: usize) -> String {
        match &self.value {
            Value::Unknown | Value::Intervals(_) => String::new(),
            Value::Text(text) | Value::Formatted(text, _) => Terminal(text).to_string(),
            Value::Id(id) => id.to_string(),
            Value::Count(count) => count.to_string(),
            Value::Figure(number) | Value::Percent(number) | Value::Time(number, _) => {
                format!("{number:.decimals$}")
            }
            Value::Change(change) => format!("{change:+.decimals$}"),
        }
    }

    /// Rounded, with units, and not yet escaped.
    pub fn for_page(&self) -> String {
        match &self.value {
            _ if self.is_blank() => "–".to_owned(),
            Value::Unknown | Value::Intervals(_) => String::new(),
            Value::Text(text) | Value::Formatted(text, _) => text.clone(),
            Value::Id(id) => id.to_string(),
            &Value::Count(count) => grouped(count),
            &Value::Figure(figure) => rounded(figure),
            &Value::Change(change) => signed(change),
            Value::Percent(number) => percent(number / 100.0),
            Value::Time(0.0, _) => "0".to_owned(),
            Value::Time(amount, unit_s) => duration(amount * unit_s),
        }
    }

    /// What a page sorts a figure by.
    pub fn number(&self) -> Option<f64> {
        match self.value {
            Value::Unknown | Value::Text(_) | Value::Intervals(_) => None,
            Value::Id(id) => Some(id.into()),
            Value::Count(count) => Some(count as f64),
            Value::Percent(number) => Some((number * 1e4).round()),
            Value::Figure(number)
            | Value::Change(number)
            | Value::Time(number, _)
            | Value::Formatted(_, number) => Some(number),
        }
    }
}
