//! The list of modules that ends a legacy profile.

use std::ops::Range;

use super::text::{NumberedLine, setting};
use crate::profile::location::Mapping;

/// Where a program that is not position-independent is loaded on x86-64.
const FIXED_PROGRAM_START: u64 = 0x40_0000;
/// The most `NAME=VALUE` lines that paths can refer to as `$NAME`.
const MAX_VARIABLES: usize = 16;

#[derive(Default)]
struct ListedFile {
    addresses: Range<u64>,
    offset: u64,
    path: String,
    build_id: String,
}

pub(crate) struct MemoryMap {
    /// The program comes first.
    files: Vec<ListedFile>,
    /// The places in that, by address.
    sorted: Vec<usize>,
    /// Some addresses are in no file, and are taken to be in the program that the user names.
    has_strays: bool,
}

impl MemoryMap {
    pub fn parse(lines: &[NumberedLine<'_>]) -> Self {
        let mut files: Vec<ListedFile> = Vec::new();
        let mut variables: Vec<(String, String)> = Vec::new();
        for line in lines {
            match (parse_file(line.text), setting(line.text)) {
                (Some((mut file, true)), _) => {
                    for (name, value) in &variables {
                        file.path = file.path.replacen(name, value, 1);
                    }
                    match files.last_mut() {
                        Some(last) if last.is_continued_by(&file) => last.append(file),
                        _ => files.push(file),
                    }
                }
                (None, Some((name, value))) if variables.len() < MAX_VARIABLES => {
                    let name = name.rsplit(' ').next().unwrap_or(name);
                    variables.push((format!("${name}"), value.to_owned()));
                }
                _ => {}
            }
        }
        if let Some(program) = files.iter().position(ListedFile::could_be_program) {
            files.swap(0, program);
        }
        // The start of a program may have been moved to huge pages.
        if matches!(&files[..], [first, second, ..] if first.path.starts_with("/anon_hugepage") && first.addresses.end == second.addresses.start)
        {
            files.remove(0);
        }
        if let Some(program) = files
            .first_mut()
            .filter(|file| file.whole_start() == FIXED_PROGRAM_START)
        {
            program.extend_to_start();
        }
        let mut sorted: Vec<_> = (0..files.len()).collect();
        sorted.sort_by_key(|&index| files[index].addresses.start);
        Self {
            files,
            sorted,
            has_strays: false,
        }
    }

    /// Makes sure that each address has a module. The list can lack the first part of a file.
    pub fn cover(&mut self, addresses: impl Iterator<Item = u64>) {
        for address in addresses.filter(|&address| address != 0) {
            if self.file_at(address).is_none() {
                match self
                    .sorted
                    .get(self.count_below(address))
                    .map(|&index| &mut self.files[index])
                {
                    Some(above) if above.offset != 0 && above.whole_start() <= address => {
                        above.extend_to_start()
                    }
                    _ => self.has_strays = true,
                }
            }
        }
    }

    pub fn modules(&self) -> impl Iterator<Item = Mapping<'_>> {
        self.files
            .iter()
            .map(ListedFile::module)
            .chain(self.module_of_strays())
    }

    pub fn find(&self, address: u64) -> Option<Mapping<'_>> {
        self.file_at(address)
            .map(ListedFile::module)
            .or(self.module_of_strays())
            .filter(|_| address != 0)
    }

    fn module_of_strays(&self) -> Option<Mapping<'_>> {
        self.has_strays.then(|| Mapping {
            limit: u64::MAX,
            ..Mapping::default()
        })
    }

    fn count_below(&self, address: u64) -> usize {
        self.sorted
            .partition_point(|&index| self.files[index].addresses.start <= address)
    }

    fn file_at(&self, address: u64) -> Option<&ListedFile> {
        let file = &self.files[self.sorted[self.count_below(address).checked_sub(1)?]];
        file.addresses.contains(&address).then_some(file)
    }
}

impl ListedFile {
    fn module(&self) -> Mapping<'_> {
        Mapping {
            start: self.addresses.start,
            limit: self.addresses.end,
            offset: self.offset,
            build_id: &self.build_id,
            ..Mapping::new(&self.path)
        }
    }

    /// Where the file's first byte would be.
    fn whole_start(&self) -> u64 {
        self.addresses.start.wrapping_sub(self.offset)
    }

    fn extend_to_start(&mut self) {
        self.addresses.start = self.whole_start();
        self.offset = 0;
    }

    fn could_be_program(&self) -> bool {
        let is_library =
            self.path.ends_with(".so") || self.path.contains(".so.") || self.path.contains(".so_");
        !self.path.is_empty() && !self.path.starts_with('[') && !is_library
    }

    fn is_continued_by(&self, next: &Self) -> bool {
        let agree = |a: &str, b: &str| a == b || a.is_empty() || b.is_empty();
        self.addresses.end == next.addresses.start
            && agree(&self.path, &next.path)
            && agree(&self.build_id, &next.build_id)
            && (self.offset == 0 || next.offset == 0 || self.whole_start() == next.whole_start())
    }

    fn append(&mut self, next: Self) {
        self.addresses.end = next.addresses.end;
        self.path = std::mem::take(&mut self.path).max(next.path);
        self.build_id = std::mem::take(&mut self.build_id).max(next.build_id);
    }
}

/// The file of a line, and whether it may hold code. A line is as in `/proc/self/maps`, or
/// `0x400000-0x4fd000: /bin/server (@1000) 9f8e7d`, in which all after the addresses may be missing.
fn parse_file(line: &str) -> Option<(ListedFile, bool)> {
    let hex = |word: &str| u64::from_str_radix(word.strip_prefix("0x").unwrap_or(word), 16).ok();
    // A logger may have put `server.cc:12] ` before it.
    let line = line
        .split_once("] ")
        .filter(|(start, _)| !start.contains('['))
        .map_or(line, |(_, rest)| rest);
    let (start, rest) = line.split_once(['-', ' '])?;
    let mut words = rest.split_whitespace().peekable();
    let addresses = hex(start)?..hex(words.next()?.trim_end_matches(':'))?;
    let permissions = words.next_if(|word| word.chars().all(|letter| "-rwxps".contains(letter)));
    let words: Vec<_> = words.filter(|&word| word != "(deleted)").collect();
    let mut file = ListedFile {
        addresses,
        ..ListedFile::default()
    };
    match words[..] {
        [offset, device, inode, ref path @ ..]
            if device.contains(':') && inode.parse::<u64>().is_ok() =>
        {
            file.offset = hex(offset)?;
            file.path = path.join(" ");
        }
        [path, ref rest @ ..] => {
            path.clone_into(&mut file.path);
            for word in rest {
                match word
                    .strip_prefix("(@")
                    .and_then(|word| word.strip_suffix(')'))
                {
                    Some(offset) => file.offset = hex(offset)?,
                    None if word.chars().all(|letter| letter.is_ascii_hexdigit()) => {
                        file.build_id = (*word).to_owned()
                    }
                    None => break,
                }
            }
        }
        [] => {}
    }
    Some((
        file,
        permissions.is_none_or(|permissions| permissions.contains('x')),
    ))
}
