//! Writes trace-cmd's files.

use super::{CPUS, KERNEL, Logged, What};

const PAGE_BYTES: usize = 4096;

/// The traced machine.
#[derive(Clone, Copy)]
pub struct Machine {
    pub is_big_endian: bool,
    pub word_bytes: usize,
}

/// A field's declaration and size. A size of 0 is that of a word.
type Field = (&'static str, usize);
const COMMON: [Field; 4] = [
    ("unsigned short common_type", 2),
    ("unsigned char common_flags", 1),
    ("unsigned char common_preempt_count", 1),
    ("int common_pid", 4),
];
/// Their ids count from 1.
#[rustfmt::skip]
const FORMATS: [(&str, &[Field]); 5] = [
    ("kernel_stack", &[("int size", 4), ("int spare", 4), ("unsigned long caller", 0)]),
    ("sched_switch", &[
        ("char prev_comm[16]", 16), ("pid_t prev_pid", 4), ("int prev_prio", 4), ("long prev_state", 0),
        ("char next_comm[16]", 16), ("pid_t next_pid", 4), ("int next_prio", 4),
    ]),
    ("sched_waking", &[("char comm[16]", 16), ("pid_t pid", 4), ("int prio", 4)]),
    ("cpu_idle", &[("u32 state", 4), ("u32 cpu_id", 4)]),
    ("workqueue_execute_start", &[("void * work", 0), ("void * function", 0)]),
];

impl Machine {
    pub const USUAL: Self = Self {
        is_big_endian: false,
        word_bytes: 8,
    };

    /// A file with one instance for each list of events.
    pub fn file(self, instances: &[&[Logged]]) -> Vec<u8> {
        let mut file = [
            self.start('6'),
            self.parts().concat(),
            self.integer(CPUS.into(), 4),
        ]
        .concat();
        let mut pointers = Vec::new();
        file.extend(b"options  \0");
        for _ in 1..instances.len() {
            file.extend([self.integer(3, 2), self.integer(14, 4)].concat());
            pointers.push(file.len());
            file.extend(b"\0\0\0\0\0\0\0\0other\0");
        }
        file.extend(self.integer(0, 2));
        for (number, events) in instances.iter().enumerate() {
            if let Some(pointer) = number.checked_sub(1).map(|number| pointers[number]) {
                let here = self.integer(file.len() as u64, 8);
                file[pointer..pointer + 8].copy_from_slice(&here);
            }
            file.extend(b"flyrecord\0");
            let buffers: Vec<_> = (0..CPUS).map(|cpu| self.pages(events, cpu)).collect();
            let start = (file.len() + 16 * buffers.len()).next_multiple_of(PAGE_BYTES);
            let mut offset = start;
            for buffer in &buffers {
                file.extend(
                    [offset, buffer.len()]
                        .map(|number| self.integer(number as u64, 8))
                        .concat(),
                );
                offset += buffer.len();
            }
            file.resize(start, 0);
            file.extend(buffers.concat());
        }
        file
    }

    /// A file in which the first page of one CPU says that events were lost before it.
    pub fn wrapped_file(self, events: &[Logged], cpu: u16) -> Vec<u8> {
        let mut file = self.file(&[events]);
        let from_there: usize = (cpu..CPUS).map(|cpu| self.pages(events, cpu).len()).sum();
        let length_at = file.len() - from_there + 8;
        let flag = self.integer(1 << 31, self.word_bytes);
        file[length_at..]
            .iter_mut()
            .zip(flag)
            .for_each(|(byte, bits)| *byte |= bits);
        file
    }

    /// The same as version 7 with zlib, which Debian's trace-cmd does not write.
    pub fn zlib_file(self, events: &[Logged]) -> Vec<u8> {
        let block = |bytes: &[u8]| {
            let packed = super::zlib(bytes);
            [
                self.integer(packed.len() as u64, 4),
                self.integer(bytes.len() as u64, 4),
                packed,
            ]
            .concat()
        };
        let section = |id, body: Vec<u8>| {
            [
                self.integer(id, 2),
                self.integer(1, 2),
                self.integer(0, 4),
                self.integer(body.len() as u64, 8),
                body,
            ]
            .concat()
        };
        let option = |id, body: Vec<u8>| {
            [
                self.integer(id, 2),
                self.integer(body.len() as u64, 4),
                body,
            ]
            .concat()
        };
        let mut file = [self.start('7'), b"zlib\x001.2\0".to_vec(), vec![0; 8]].concat();
        let pointer = file.len() - 8..file.len();
        let here = |file: &[u8]| self.integer(file.len() as u64, 8);
        let mut options = Vec::new();
        for (id, part) in (16..).zip(self.parts()) {
            options.extend(option(id, here(&file)));
            file.extend(section(id, block(&part)));
        }
        let mut buffers = [
            here(&file),
            b"\0local\0".to_vec(),
            self.integer(PAGE_BYTES as u64, 4),
            self.integer(CPUS.into(), 4),
        ]
        .concat();
        file.extend(section(3, Vec::new()));
        for cpu in 0..CPUS {
            let blocks: Vec<_> = self
                .pages(events, cpu)
                .chunks(2 * PAGE_BYTES)
                .map(block)
                .collect();
            buffers.extend(
                [
                    self.integer(cpu.into(), 4),
                    here(&file),
                    here(&blocks.concat()),
                ]
                .concat(),
            );
            file.extend([self.integer(blocks.len() as u64, 4), blocks.concat()].concat());
        }
        options.extend([option(3, buffers), option(0, vec![0; 8])].concat());
        let options_at = here(&file);
        file[pointer].copy_from_slice(&options_at);
        [file, section(0, block(&options))].concat()
    }

    fn start(self, version: char) -> Vec<u8> {
        let machine = [
            version as u8,
            0,
            self.is_big_endian.into(),
            self.word_bytes as u8,
        ];
        [
            b"\x17\x08\x44tracing",
            &machine[..],
            &self.integer(PAGE_BYTES as u64, 4),
        ]
        .concat()
    }

    /// The formats of pages, of the tracer's own events and of the others, the kernel's symbols, its
    /// formats for printk, and the names of tasks.
    fn parts(self) -> [Vec<u8>; 6] {
        let word = self.word_bytes;
        let page = [
            ("u64 timestamp", 8),
            ("local_t commit", 0),
            ("char data", PAGE_BYTES - 8 - word),
        ];
        let format = |id: usize| {
            let (name, fields) = FORMATS[id - 1];
            let fields = self.describe(&[&COMMON[..], fields].concat());
            let fields = fields.replacen(
                "offset:4;\tsize:4;\tsigned:0;\n",
                "offset:4;\tsize:4;\tsigned:0;\n\n",
                1,
            );
            self.sized(
                &format!("name: {name}\nID: {id}\nformat:\n{fields}\nprint fmt: \"\"\n"),
                8,
            )
        };
        let symbol = |name: &&str| format!("{:x} T {name}\n", self.address(name));
        [
            [
                b"header_page\0".to_vec(),
                self.sized(&self.describe(&page), 8),
                b"header_event\0".to_vec(),
                self.sized("\n", 8),
            ]
            .concat(),
            [self.integer(1, 4), format(1)].concat(),
            [
                self.integer(1, 4),
                b"made\0".to_vec(),
                self.integer(4, 4),
                (2..=5).flat_map(format).collect(),
            ]
            .concat(),
            self.sized(&KERNEL.iter().map(symbol).collect::<String>(), 4),
            self.sized("", 4),
            self.sized("100 app\n", 8),
        ]
    }

    fn describe(self, fields: &[Field]) -> String {
        let mut offset = 0;
        let line = |&(declaration, size): &Field| {
            let size = if size == 0 { self.word_bytes } else { size };
            offset += size;
            format!(
                "\tfield:{declaration};\toffset:{};\tsize:{size};\tsigned:0;\n",
                offset - size
            )
        };
        fields.iter().map(line).collect()
    }

    fn pages(self, events: &[Logged], cpu: u16) -> Vec<u8> {
        let own: Vec<_> = events.iter().filter(|event| event.cpu == cpu).collect();
        let page = |events: &[&Logged]| {
            let mut time_ns = events[0].time_ns;
            let mut records = Vec::new();
            for event in events {
                let delta = event.time_ns - std::mem::replace(&mut time_ns, event.time_ns);
                // The time goes into a record of its own, as a long one must.
                records.extend(self.record_header(30, delta % (1 << 27)));
                records.extend(self.integer(delta >> 27, 4));
                records.extend(self.records(event));
            }
            let length = self.integer(records.len() as u64, self.word_bytes);
            let mut page = [self.integer(events[0].time_ns, 8), length, records].concat();
            assert!(page.len() <= PAGE_BYTES);
            page.resize(PAGE_BYTES, 0);
            page
        };
        own.chunks(56).flat_map(page).collect()
    }

    /// The event, and then its stack.
    fn records(self, event: &Logged) -> Vec<u8> {
        let int = |number: u32| self.integer(number.into(), 4);
        let word = |number| self.integer(number, self.word_bytes);
        let task = |(name, tid, _): super::Task| {
            [format!("{name:\0<16}").into_bytes(), int(tid), int(120)].concat()
        };
        let record = |id, fields: Vec<u8>| {
            let body = [
                self.integer(id, 2),
                vec![event.flags, 0],
                int(event.running.1),
                fields,
            ]
            .concat();
            [self.record_header(body.len() as u64 / 4, 0), body].concat()
        };
        let mut records = match event.what {
            What::SwitchTo(next) => record(
                2,
                [
                    task(event.running),
                    word((event.running.1 != 0).into()),
                    task(next),
                ]
                .concat(),
            ),
            What::Waking(woken) => record(3, task(woken)),
            What::Idle(state) => record(4, [int(state), int(event.cpu.into())].concat()),
            What::Work(function) => record(5, [word(1), word(self.address(function))].concat()),
        };
        if !event.stack.is_empty() {
            let frames = event
                .stack
                .iter()
                .flat_map(|name| word(self.address(name) + 16));
            records.extend(record(
                1,
                [int(event.stack.len() as u32), int(0), frames.collect()].concat(),
            ));
        }
        records
    }

    fn record_header(self, kind: u64, delta: u64) -> Vec<u8> {
        self.integer(
            if self.is_big_endian {
                kind << 27 | delta
            } else {
                delta << 5 | kind
            },
            4,
        )
    }

    fn address(self, function: &str) -> u64 {
        let text = if self.word_bytes == 8 {
            0xffff_ffff_8100_0000
        } else {
            0xc000_8000
        };
        text + 256 * KERNEL.iter().position(|&name| name == function).unwrap() as u64
    }

    fn sized(self, text: &str, size: usize) -> Vec<u8> {
        [self.integer(text.len() as u64, size), text.into()].concat()
    }

    fn integer(self, number: u64, size: usize) -> Vec<u8> {
        let mut bytes = number.to_le_bytes()[..size].to_vec();
        if self.is_big_endian {
            bytes.reverse();
        }
        bytes
    }
}
