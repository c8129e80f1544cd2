//! Builds pprof profiles byte by byte, independently of the program's own writer.

pub fn varint(mut number: u64) -> Vec<u8> {
    let mut bytes = Vec::new();
    while number > 0x7f {
        bytes.push(number as u8 | 0x80);
        number >>= 7;
    }
    bytes.push(number as u8);
    bytes
}

pub fn number(field: u64, value: u64) -> Vec<u8> {
    [varint(field << 3), varint(value)].concat()
}

pub fn message(field: u64, parts: &[Vec<u8>]) -> Vec<u8> {
    let body = parts.concat();
    [varint(field << 3 | 2), varint(body.len() as u64), body].concat()
}

/// Every use of a string gets an entry of its own, so readers must compare strings by value.
pub struct PprofBuilder {
    body: Vec<u8>,
    strings: Vec<String>,
    locations: Vec<String>,
    /// The id of the first location and function.
    pub first_id: u64,
}

impl PprofBuilder {
    /// `types` are written `name/unit`.
    pub fn new(types: &[&str]) -> Self {
        let mut made = Self {
            body: Vec::new(),
            strings: vec![String::new()],
            locations: Vec::new(),
            first_id: 1,
        };
        for (name, unit) in types.iter().map(|kind| kind.split_once('/').unwrap()) {
            let parts = [made.text(1, name), made.text(2, unit)];
            made.body.extend(message(1, &parts));
        }
        made
    }

    pub fn counts() -> Self {
        Self::new(&["samples/count"])
    }

    fn text(&mut self, field: u64, text: &str) -> Vec<u8> {
        self.strings.push(text.to_owned());
        number(field, self.strings.len() as u64 - 1)
    }

    /// Sets a field of the header that is a string: 7 is `drop_frames`, 8 `keep_frames`, 13 a
    /// comment.
    pub fn header(mut self, field: u64, text: &str) -> Self {
        let field = self.text(field, text);
        self.body.extend(field);
        self
    }

    /// `outer>inner` has `inner` inlined, and `name@file` gives a file.
    fn location(&mut self, frame: &str) -> u64 {
        if let Some(known) = self.locations.iter().position(|known| known == frame) {
            return self.first_id + known as u64 * 4;
        }
        let id = self.first_id + self.locations.len() as u64 * 4;
        self.locations.push(frame.to_owned());
        let mut parts = vec![
            number(1, id),
            number(3, 0x1000 + self.locations.len() as u64),
        ];
        for (function, text) in (id..).zip(frame.rsplit('>')) {
            let (name, file) = text.split_once('@').unwrap_or((text, "made.c"));
            let fields = [number(1, function), self.text(2, name), self.text(4, file)];
            self.body.extend(message(5, &fields));
            parts.push(message(
                4,
                &[
                    number(1, function),
                    number(2, 10 + self.locations.len() as u64 % 3),
                ],
            ));
        }
        self.body.extend(message(4, &parts));
        id
    }

    /// The stack is root first. A label whose value is a number is numeric.
    pub fn labelled(mut self, stack: &[&str], values: &[i64], labels: &[(&str, &str)]) -> Self {
        let ids: Vec<_> = stack
            .iter()
            .rev()
            .map(|frame| varint(self.location(frame)))
            .collect();
        let values: Vec<_> = values.iter().map(|&value| varint(value as u64)).collect();
        let mut parts = vec![message(1, &ids), message(2, &values)];
        for (key, value) in labels {
            let value = value
                .parse()
                .map_or_else(|_| self.text(2, value), |value| number(3, value));
            parts.push(message(3, &[self.text(1, key), value]));
        }
        self.body.extend(message(2, &parts));
        self
    }

    pub fn sample(self, stack: &[&str], values: &[i64]) -> Self {
        self.labelled(stack, values, &[])
    }

    pub fn bytes(self) -> Vec<u8> {
        self.body
            .into_iter()
            .chain(
                self.strings
                    .into_iter()
                    .flat_map(|text| message(6, &[text.into()])),
            )
            .collect()
    }
}
