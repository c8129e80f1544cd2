//! Makes ETL files. Times are in microseconds from the start of the trace.

use std::collections::BTreeMap;

pub const KERNEL: u64 = 0xffff_f800_0000_0000;
pub const START: u16 = 1;
pub const END: u16 = 2;
pub const AT_START: u16 = 3;
pub const AT_END: u16 = 4;
const FIRST_TICK: u64 = 1_000_000;
const IDENTITY_GUID: &[u8] = b"\xd7\x75\xe6\xb3\x54\x25\x18\x4f\x83\x0b\x27\x62\x73\x25\x60\xde";

#[derive(Clone)]
pub struct Etl {
    pub pointer: usize,
    /// 1 counts at `ticks_per_us` MHz, 2 in 100 ns, 3 in cycles of a CPU of `ticks_per_us` MHz.
    pub clock: u32,
    pub ticks_per_us: u64,
    /// 0 for none, else 2, 3 or 4.
    pub codec: u16,
    pub events_lost: u32,
    /// That of Windows.
    pub build: u32,
    /// How many the header says there are.
    pub cpus: u32,
    /// What the header says of the file, its own buffer included.
    pub buffers_written: u32,
    pub switch_version: u8,
    /// Hardware counters logged with each switch.
    pub counters: u8,
    /// When the images that are logged next were linked.
    pub image_time_stamp: u32,
    pub buffer_bytes: usize,
    /// Where and when the next records are logged.
    cpu: u16,
    time_us: u64,
    /// Each CPU's unfinished buffer: (flags, contents).
    open: BTreeMap<u16, (u16, Vec<u8>)>,
    /// The finished buffers, in file order.
    pub buffers: Vec<Vec<u8>>,
}

fn wide(text: &str) -> Vec<u8> {
    text.encode_utf16()
        .chain([0])
        .flat_map(u16::to_le_bytes)
        .collect()
}

fn words(words: &[u32]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}

impl Etl {
    pub fn new() -> Self {
        let (open, buffers) = Default::default();
        Self {
            pointer: 8,
            clock: 1,
            ticks_per_us: 10,
            codec: 0,
            events_lost: 0,
            build: 0,
            cpus: 1,
            buffers_written: 0,
            switch_version: 4,
            counters: 0,
            image_time_stamp: 0,
            buffer_bytes: 65536,
            cpu: 0,
            time_us: 0,
            open,
            buffers,
        }
    }

    pub fn at(&mut self, cpu: u16, time_us: u64) -> &mut Self {
        self.cpu = cpu;
        self.time_us = time_us;
        self
    }

    pub fn ticks(&self, time_us: u64) -> [u8; 8] {
        (FIRST_TICK + time_us * self.ticks_per_us).to_le_bytes()
    }

    fn pointers(&self, addresses: &[u64]) -> Vec<u8> {
        addresses
            .iter()
            .flat_map(|address| address.to_le_bytes().into_iter().take(self.pointer))
            .collect()
    }

    fn push(&mut self, record: &[&[u8]]) -> &mut Self {
        let size: usize = record.iter().map(|part| part.len()).sum();
        if self
            .open
            .get(&self.cpu)
            .is_some_and(|(_, bytes)| 72 + bytes.len() + size > self.buffer_bytes)
        {
            self.flush(0);
        }
        let (_, bytes) = self.open.entry(self.cpu).or_default();
        record.iter().for_each(|part| bytes.extend_from_slice(part));
        bytes.resize(bytes.len().next_multiple_of(8), 0);
        self
    }

    /// Ends the current CPU's buffer, and gives its next one these flags.
    pub fn flush(&mut self, next_flags: u16) -> &mut Self {
        if let Some((flags, contents)) = self.open.insert(self.cpu, (next_flags, Vec::new())) {
            self.buffers
                .push(self.buffer(self.cpu, flags, &contents, self.codec));
        }
        self
    }

    fn buffer(&self, cpu: u16, flags: u16, contents: &[u8], codec: u16) -> Vec<u8> {
        let stored = match codec {
            0 => [
                contents,
                &vec![0xff; self.buffer_bytes.saturating_sub(72 + contents.len())],
            ]
            .concat(),
            2 => {
                let mut packed = Vec::new();
                lznt1::compress(contents, &mut packed);
                packed
            }
            3 => xpress(contents),
            _ => xpress_huffman(contents),
        };
        let mut header = [0; 72];
        header[..4].copy_from_slice(&words(&[72 + stored.len() as u32]));
        header[40..52].copy_from_slice(&words(&[
            cpu.into(),
            self.codec.into(),
            72 + contents.len() as u32,
        ]));
        header[52..54]
            .copy_from_slice(&(flags | 0x20 | if codec == 0 { 0 } else { 0x40 }).to_le_bytes());
        [&header[..], &stored].concat()
    }

    /// A record with the short header, which names no thread.
    pub fn record(&mut self, hook: u16, version: u8, counters: u8, payload: &[u8]) -> &mut Self {
        let extra = vec![0xee; 8 * usize::from(counters)];
        let kind = if self.pointer == 8 { 0x11 } else { 0x10 };
        let size = (16 + extra.len() + payload.len()) as u16;
        self.push(&[
            &[version, counters, kind, 0xc0],
            &size.to_le_bytes(),
            &hook.to_le_bytes(),
            &self.ticks(self.time_us),
            &extra,
            payload,
        ])
    }

    fn system_record(&self, hook: u16, version: u8, time_us: u64, payload: &[u8]) -> Vec<u8> {
        let size = 32 + payload.len() as u16;
        let kind = if self.pointer == 8 { 2 } else { 1 };
        [
            &[version, 0, kind, 0xc0][..],
            &size.to_le_bytes(),
            &hook.to_le_bytes(),
            &[0; 8],
            &self.ticks(time_us),
            &[0; 8],
            payload,
        ]
        .concat()
    }

    fn system(&mut self, hook: u16, version: u8, payload: &[&[u8]]) -> &mut Self {
        self.push(&[&self.system_record(hook, version, self.time_us, &payload.concat())])
    }

    pub fn process(&mut self, when: u16, pid: u32, name: &str, command_line: &str) -> &mut Self {
        let pointer = self.pointers(&[0]);
        self.system(
            0x0300 | when,
            4,
            &[
                &pointer,
                &words(&[pid, 4, 0, 0]),
                &pointer,
                &[0; 8],
                name.as_bytes(),
                &[0],
                &wide(command_line),
            ],
        )
    }

    pub fn thread(&mut self, when: u16, pid: u32, tid: u32, name: &str) -> &mut Self {
        self.system(
            0x0500 | when,
            3,
            &[
                &words(&[pid, tid]),
                &self.pointers(&[0; 7]),
                &[0; 8],
                &wide(name),
            ],
        )
    }

    pub fn set_thread_name(&mut self, pid: u32, tid: u32, name: &str) -> &mut Self {
        self.system(0x0548, 2, &[&words(&[pid, tid]), &wide(name)])
    }

    pub fn image(&mut self, when: u16, pid: u32, base: u64, size: u64, path: &str) -> &mut Self {
        let hook = if when == START { 0x030a } else { 0x1400 | when };
        self.system(
            hook,
            3,
            &[
                &self.pointers(&[base, size]),
                &words(&[pid, 0, self.image_time_stamp]),
                &vec![0; self.pointer + 20],
                &wide(path),
            ],
        )
    }

    /// The PDB of the image logged at the same time. `guid` is as it is on disk.
    pub fn pdb(&mut self, pid: u32, base: u64, guid: [u8; 16], age: u32, name: &str) -> &mut Self {
        let payload = [
            &self.pointers(&[base])[..],
            &words(&[pid]),
            &guid,
            &words(&[age]),
            name.as_bytes(),
            &[0],
        ]
        .concat();
        let size = 48 + payload.len() as u16;
        let kind = if self.pointer == 8 { 0x14 } else { 0x0a };
        self.push(&[
            &size.to_le_bytes(),
            &[kind, 0xc0, 36, 0, 2, 0],
            &[0; 8],
            &self.ticks(self.time_us),
            IDENTITY_GUID,
            &[0; 8],
            &payload,
        ])
    }

    /// The old thread waits, and the idle thread leaves C-state 1.
    pub fn switch(&mut self, old_tid: u32, new_tid: u32) -> &mut Self {
        self.switch_in_state(old_tid, new_tid, if old_tid == 0 { 2 } else { 5 })
    }

    pub fn switch_in_state(&mut self, old_tid: u32, new_tid: u32, old_state: u8) -> &mut Self {
        let tail = vec![0; if self.switch_version >= 5 { 12 } else { 8 }];
        self.record(
            0x0524,
            self.switch_version,
            self.counters,
            &[
                &words(&[new_tid, old_tid])[..],
                &[8, 8, 1, 0, 6, 0, old_state, 0],
                &tail,
            ]
            .concat(),
        )
    }

    pub fn ready(&mut self, tid: u32, by_dpc: bool) -> &mut Self {
        self.record(0x0532, 2, 0, &words(&[tid, u32::from(by_dpc) << 16]))
    }

    /// A handler that began at `start_us` ends now. `hook` says which kind it is.
    pub fn handler(&mut self, hook: u16, start_us: u64, routine: u64) -> &mut Self {
        let payload = [
            &self.ticks(start_us)[..],
            &routine.to_le_bytes()[..self.pointer],
            &[0; 4],
        ];
        self.record(hook, 2, 0, &payload.concat())
    }

    pub fn sample(&mut self, tid: u32, address: u64) -> &mut Self {
        self.record(
            0x0f2e,
            2,
            0,
            &[self.pointers(&[address]), words(&[tid, 1])].concat(),
        )
    }

    /// A stack for the event at `event_us`, innermost first.
    pub fn stack(&mut self, event_us: u64, pid: u32, tid: u32, frames: &[u64]) -> &mut Self {
        self.record(
            0x1820,
            2,
            0,
            &[
                &self.ticks(event_us)[..],
                &words(&[pid, tid]),
                &self.pointers(frames),
            ]
            .concat(),
        )
    }

    pub fn user_stack_key(&mut self, event_us: u64, pid: u32, tid: u32, key: u64) -> &mut Self {
        self.record(
            0x1826,
            2,
            0,
            &[
                &self.ticks(event_us)[..],
                &words(&[pid, tid]),
                &self.pointers(&[key]),
            ]
            .concat(),
        )
    }

    pub fn define_key(&mut self, key: u64, frames: &[u64]) -> &mut Self {
        self.record(
            0x1823,
            2,
            0,
            &[self.pointers(&[key]), self.pointers(frames)].concat(),
        )
    }

    /// The first buffer of the file.
    pub fn header(&self) -> Vec<u8> {
        let tail = 232 + 2 * self.pointer;
        let mut payload = vec![0; tail + 40];
        payload[8..16].copy_from_slice(&words(&[self.build, self.cpus]));
        payload[36..40].copy_from_slice(&words(&[self.buffers_written]));
        payload[48..56].copy_from_slice(&words(&[self.events_lost, self.ticks_per_us as u32]));
        let frequency = if self.clock == 1 {
            self.ticks_per_us * 1_000_000
        } else {
            12_345
        };
        payload[tail + 8..tail + 16].copy_from_slice(&frequency.to_le_bytes());
        payload[tail + 24..tail + 28].copy_from_slice(&words(&[self.clock]));
        Self {
            buffer_bytes: 0,
            codec: self.codec,
            ..Self::new()
        }
        .buffer(0, 0, &self.system_record(0, 2, 0, &payload), 0)
    }

    /// Ends every CPU's buffer, the last CPU's first, and returns the whole file.
    pub fn finish(&mut self) -> Vec<u8> {
        while let Some((cpu, (flags, contents))) = self.open.pop_last() {
            self.buffers
                .push(self.buffer(cpu, flags, &contents, self.codec));
        }
        self.buffers_written = 1 + self.buffers.len() as u32;
        [self.header(), self.buffers.concat()].concat()
    }
}

/// Literals, and a match for each run of a repeated byte.
fn xpress(data: &[u8]) -> Vec<u8> {
    let mut tokens = Vec::new();
    let mut at = 0;
    while at < data.len() {
        let run = data[at..]
            .iter()
            .take(9)
            .take_while(|&&byte| at > 0 && byte == data[at - 1])
            .count();
        tokens.push(if run >= 3 {
            vec![run as u8 - 3, 0]
        } else {
            vec![data[at]]
        });
        at += if run >= 3 { run } else { 1 };
    }
    let group = |tokens: &[Vec<u8>]| {
        let control = tokens.iter().enumerate().fold(0, |bits, (place, token)| {
            bits | (token.len() as u32 - 1) << (31 - place)
        });
        [words(&[control]), tokens.concat()].concat()
    };
    tokens.chunks(32).flat_map(group).collect()
}

/// Literals only, in a code that gives each of the 256 eight bits.
fn xpress_huffman(data: &[u8]) -> Vec<u8> {
    let bits = data
        .chunks(2)
        .flat_map(|pair| [pair.get(1).copied().unwrap_or(0), pair[0]]);
    [0x88; 128]
        .into_iter()
        .chain([0; 128])
        .chain(bits)
        .collect()
}
