//! Warnings as values, so that they reach every report and not only a log.

/// What the reader of a report should know about its input, in order and without repeats.
#[derive(Clone, Debug, Default)]
pub(crate) struct Warnings(Vec<String>);

impl Warnings {
    pub fn add(&mut self, text: impl Into<String>) {
        let text = text.into();
        if !self.0.contains(&text) {
            self.0.push(text);
        }
    }

    /// Adds others, saying what they are about if that is not plain.
    pub fn absorb(&mut self, others: Self, subject: Option<&str>) {
        for text in others.0 {
            self.add(subject.map_or(text.clone(), |subject| format!("{subject}: {text}")));
        }
    }

    pub fn as_slice(&self) -> &[String] {
        &self.0
    }
}
