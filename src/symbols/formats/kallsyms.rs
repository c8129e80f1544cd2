//! Reads the Linux kernel's symbol list.

use std::io::{self, BufRead, BufReader, Read};
use std::ops::Range;

use flate2::bufread::MultiGzDecoder;

use super::symbol_table::{SymbolTable, SymbolTableBuilder};

/// Real lists are 4 to 20 MB.
const MAX_BYTES: u64 = 256 << 20;
/// The list has no sizes, so this keeps a module's last function from claiming what follows it.
const MAX_FUNCTION_BYTES: u64 = 64 << 10;

/// A name that ends with this marks where the code before it ends.
pub(crate) const END_MARK: &str = "text_end";

#[derive(Debug)]
pub(crate) struct Kallsyms {
    table: SymbolTable,
    /// The addresses of `_text` and `_stext`, which change with each boot.
    pub text_addresses: Vec<u64>,
}

/// The list's text, from a file that may be gzipped.
pub(crate) fn read_text(file: impl Read) -> io::Result<String> {
    let mut file = BufReader::with_capacity(1 << 16, file);
    let is_gzipped = file.fill_buf()?.starts_with(&[0x1f, 0x8b]);
    let bytes: Box<dyn Read> = if is_gzipped {
        Box::new(MultiGzDecoder::new(file))
    } else {
        Box::new(file)
    };
    io::read_to_string(encoding_rs_io::DecodeReaderBytes::new(
        bytes.take(MAX_BYTES),
    ))
}

/// The address and name of a line such as `ffffffffc0499010 t vring_del_virtqueue\t[virtio_ring]`,
/// if it is code.
pub(crate) fn function(line: &str) -> Option<(u64, &str)> {
    let mut fields = line.split_ascii_whitespace();
    let address = fields.next()?;
    fields
        .next()
        .filter(|&kind| matches!(kind, "t" | "T" | "w" | "W"))?;
    let name = fields.next()?;
    // A reader without the right to see addresses gets zeros.
    let address = u64::from_str_radix(address, 16).ok()?;
    (address != 0).then_some((address, name))
}

impl Kallsyms {
    pub fn function_at(&self, address: u64) -> Option<&str> {
        self.function_with_extent(address).map(|(name, _)| name)
    }

    pub(crate) fn function_with_extent(&self, address: u64) -> Option<(&str, Range<u64>)> {
        self.table.find(address)
    }

    /// `None` if the text has no function with an address.
    pub fn parse(text: &str) -> Option<Self> {
        let mut table = SymbolTableBuilder::default();
        let mut text_addresses = Vec::new();
        let mut start = 0;
        let ends = memchr::memchr_iter(b'\n', text.as_bytes()).chain([text.len()]);
        let lines = ends.map(|end| &text[std::mem::replace(&mut start, end + 1)..end]);
        let mut functions = lines.filter_map(function).peekable();
        functions.peek()?;
        for (address, name) in functions {
            if matches!(name, "_text" | "_stext") {
                text_addresses.push(address);
            }
            // The linker's marks share addresses with functions, as `__sched_text_start` does with
            // `__schedule`.
            let is_end = name.ends_with(END_MARK) || matches!(name, "_etext" | "_einittext");
            let is_mark = is_end
                || name.ends_with("text_start")
                || matches!(name, "_text" | "_stext" | "_sinittext");
            table.push(
                address,
                MAX_FUNCTION_BYTES,
                u8::from(!is_mark),
                if is_end { "" } else { name },
            );
        }
        Some(Self {
            table: table.finish(),
            text_addresses,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn functions_win_over_marks_and_end_where_the_text_does() {
        let text = "1000 T _text\r\n2000 t __schedule\n2000 T __sched_text_start\n2100 D \
                    data\n3000 T _etext\n9000 t f\t[m]\n";
        let list = Kallsyms::parse(text).unwrap();
        let name = |address| list.function_at(address);
        assert_eq!(
            [0x2200, 0x3001, 0x9004, 0x90_0000].map(name),
            [Some("__schedule"), None, Some("f"), None]
        );
        assert_eq!(list.text_addresses, [0x1000]);
        assert!(Kallsyms::parse("0000000000000000 T _text\n").is_none());
    }
}
