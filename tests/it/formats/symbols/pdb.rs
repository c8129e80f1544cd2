//! PDBs and PE exports, built with clang and compared with llvm-symbolizer.

use std::collections::BTreeSet;
use std::fs;

use super::servers::{Answer, Server};
use crate::support::etl_builder::{AT_START, Etl};
use crate::support::symbols::*;
use crate::support::{Scratch, succeed, tool};

const PROGRAM: &str = "\
volatile int sink;
static inline void store(int n) { sink = n; }
static inline void twice(int n) {
  store(n);
  store(n * SEED);
}
__declspec(noinline) static void _hidden(int n) { twice(n); }
__declspec(noinline) static void private_caller(int n) { _hidden(n); sink = 3; }
__declspec(dllexport) __declspec(noinline) void tick(int n) {
  twice(n + 1);
  private_caller(n);
  sink = 0;
}
int start(void) { tick(sink); return sink; }
";

struct Build {
    scratch: Scratch,
    /// GUID and age.
    pdb_key: String,
    image_key: String,
    /// Of every instruction.
    rvas: Vec<u64>,
}

impl Build {
    fn new(seed: u32) -> Self {
        let scratch = Scratch::new();
        scratch.write("t.c", PROGRAM);
        for line in [
            &format!(
                "clang-19 --target=x86_64-pc-windows-msvc -O2 -g -gcodeview \
                 -ffile-compilation-dir=. -DSEED={seed} -c t.c -o t.obj"
            ),
            "lld-link-19 /debug /entry:start /subsystem:console /nodefaultlib /Brepro \
             /pdbaltpath:t.pdb /pdbsourcepath:C:\\src /out:t.exe t.obj",
        ] {
            let words: Vec<_> = line.split(' ').collect();
            succeed(
                std::process::Command::new(words[0])
                    .args(&words[1..])
                    .current_dir(scratch.dir()),
            );
        }
        let summary = tool(
            "llvm-pdbutil-19",
            &["dump", "--summary", &scratch.path("t.pdb")],
        );
        let field = |name| {
            summary
                .lines()
                .find_map(|line| line.trim().strip_prefix(name))
                .unwrap()
        };
        let pdb_key = field("GUID: ").replace(['{', '-', '}'], "") + field("Age: ");
        let image = fs::read(scratch.path("t.exe")).unwrap();
        let word = |at: usize| u32::from_le_bytes(image[at..at + 4].try_into().unwrap());
        let header = word(0x3c) as usize;
        let image_key = format!("{:08X}{:x}", word(header + 8), word(header + 80));
        let listing = tool(
            "llvm-objdump-19",
            &["-d", "--no-show-raw-insn", &scratch.path("t.exe")],
        );
        let rows = listing
            .lines()
            .filter(|row| !row.contains("int3") && !row.contains("nop"));
        let addresses =
            rows.filter_map(|row| u64::from_str_radix(row.split_once(':')?.0.trim(), 16).ok());
        Self {
            pdb_key,
            image_key,
            rvas: addresses.map(|address| address - 0x1_4000_0000).collect(),
            scratch,
        }
    }

    /// For each instruction, its frames as `function line`, outermost first.
    fn expected(&self) -> BTreeSet<String> {
        let frames = |rva: &u64| {
            let image = format!("--obj={}", self.scratch.path("t.exe"));
            let json = tool(
                "llvm-symbolizer-19",
                &[
                    &image,
                    "--relative-address",
                    "--output-style=JSON",
                    &rva.to_string(),
                ],
            );
            let json: serde_json::Value = serde_json::from_str(&json).unwrap();
            let frames = json[0]["Symbol"].as_array().unwrap().iter().rev();
            let text = |frame: &serde_json::Value, key| frame[key].as_str().unwrap().to_owned();
            let frames = frames.map(|f| {
                format!(
                    "{} {}:{}",
                    text(f, "FunctionName"),
                    text(f, "FileName"),
                    f["Line"]
                )
            });
            frames.collect::<Vec<_>>().join(";")
        };
        self.rvas.iter().map(frames).collect()
    }

    fn input(&self, scratch: &Scratch, build_id: &str) -> String {
        let samples: Vec<_> = self.rvas.chunks(1).map(|stack| (stack, 1)).collect();
        scratch.write(
            "t.pb",
            Module {
                path: r"C:\app\t.exe",
                build_id,
                offset: 0,
                size: 0x5000,
            }
            .profile(&samples),
        )
    }

    fn merged(&self, scratch: &Scratch) -> String {
        self.input(
            scratch,
            &format!("{}/t.pdb/{}", self.pdb_key, self.image_key),
        )
    }

    /// A trace in which the thread wakes once at each instruction.
    fn etl(&self, scratch: &Scratch) -> String {
        self.etl_naming(scratch, Some(r"C:\out\t.pdb"))
    }

    /// The same with another path for the PDB, or unmerged.
    fn etl_naming(&self, scratch: &Scratch, pdb: Option<&str>) -> String {
        const BASE: u64 = 0x7ff6_1234_0000;
        let (guid, age) = self.pdb_key.split_at(32);
        let mut guid = u128::from_str_radix(guid, 16).unwrap().to_be_bytes();
        [0..4, 4..6, 6..8]
            .into_iter()
            .for_each(|field| guid[field].reverse());
        let mut etl = Etl::new();
        etl.image_time_stamp = u32::from_str_radix(&self.image_key[..8], 16).unwrap();
        let size = u64::from_str_radix(&self.image_key[8..], 16).unwrap();
        etl.at(0, 1)
            .process(AT_START, 8, "t.exe", "t.exe")
            .thread(AT_START, 8, 12, "main");
        etl.image(
            AT_START,
            8,
            BASE,
            size,
            r"\Device\HarddiskVolume3\app\t.exe",
        );
        if let Some(pdb) = pdb {
            etl.pdb(8, BASE, guid, age.parse().unwrap(), pdb);
        }
        for (time_us, rva) in (100..).step_by(100).zip(&self.rvas) {
            etl.at(0, time_us - 5).ready(12, true);
            etl.at(0, time_us)
                .switch(0, 12)
                .stack(time_us, 8, 12, &[BASE + rva]);
            etl.at(0, time_us + 10).switch(12, 0);
        }
        scratch.write("t.etl", etl.finish())
    }

    fn packed_pdb(&self) -> Vec<u8> {
        let mut cabinet = cab::CabinetBuilder::new();
        cabinet
            .add_folder(cab::CompressionType::MsZip)
            .add_file("t.pdb");
        let mut cabinet = cabinet.build(std::io::Cursor::new(Vec::new())).unwrap();
        std::io::copy(
            &mut &self.read("t.pdb")[..],
            &mut cabinet.next_file().unwrap().unwrap(),
        )
        .unwrap();
        cabinet.finish().unwrap().into_inner()
    }

    fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.scratch.path(name)).unwrap()
    }
}

fn stacks(scratch: &Scratch, input: &str, symbol_path: &str) -> (BTreeSet<String>, Vec<String>) {
    let (folded, warnings) = outcome(&mut isolated(
        scratch,
        &[
            "folded",
            input,
            "--granularity=lines",
            "--symbol-path",
            symbol_path,
        ],
    ));
    let stacks = folded.lines().map(|line| line.rsplit_once(' ').unwrap().0);
    (
        stacks
            .map(|stack| {
                stack
                    .trim_start_matches("process t.exe;thread main;")
                    .to_owned()
            })
            .collect(),
        warnings,
    )
}

#[test]
#[ignore = "needs clang-19, lld-19 and llvm-19"]
fn an_etl_gets_llvm_symbolizers_frames_from_a_folder_a_store_and_a_server() {
    let build = Build::new(7);
    let scratch = Scratch::new();
    let input = build.etl(&scratch);
    let expected = (build.expected(), vec![]);
    assert!(
        expected
            .0
            .iter()
            .any(|stack| stack.starts_with("_hidden") && stack.contains(";store")),
        "{expected:#?}"
    );
    place(&scratch, "plain/T.PDB", build.read("t.pdb"));
    place(
        &scratch,
        &format!("store/t.pdb/{}/t.pdb", build.pdb_key),
        build.read("t.pdb"),
    );
    for folder in ["plain", "store"] {
        assert_eq!(stacks(&scratch, &input, &scratch.path(folder)), expected);
    }
    let pdb = build.read("t.pdb");
    let wanted = format!("/sym/t.pdb/{}/t.pdb", build.pdb_key);
    let server = Server::start(move |path| {
        if path == wanted {
            Answer::File(pdb.clone())
        } else {
            Answer::Status(404)
        }
    });
    for _ in 0..2 {
        assert_eq!(
            stacks(&scratch, &input, &format!("srv*{}/sym", server.url)),
            expected
        );
    }
    assert_eq!(server.requests().len(), 1);

    let faults: [fn(&str) -> Answer; 3] = [
        |_| Answer::Silence,
        |_| Answer::Status(404),
        |_| Answer::File(b"MZ?".into()),
    ];
    for server in faults.map(Server::start) {
        let mut command = isolated(
            &scratch,
            &["summary", "--json", "-q", &input, "--symbol-timeout=1"],
        );
        let (summary, _) = outcome(command.env(
            "_NT_SYMBOL_PATH",
            format!("srv*{}*{}", scratch.path("empty"), server.url),
        ));
        let summary: serde_json::Value = serde_json::from_str(&summary).unwrap();
        let warnings = summary["warnings"]
            .as_array()
            .unwrap()
            .iter()
            .map(|warning| warning.to_string());
        let warnings: Vec<_> = warnings
            .filter(|warning| warning.contains("symbol") || warning.contains("http"))
            .collect();
        assert_one_warning(&warnings, &["no symbols for t.exe", &server.url]);
    }
}

#[test]
#[ignore = "needs clang-19, lld-19 and llvm-19"]
fn an_unmerged_trace_finds_its_packed_pdb_through_the_image() {
    let build = Build::new(7);
    let scratch = Scratch::new();
    let files = [
        (
            format!("/t.exe/{}/t.exe", build.image_key),
            build.read("t.exe"),
        ),
        (
            format!("/t.pdb/{}/t.pd_", build.pdb_key),
            build.packed_pdb(),
        ),
    ];
    let server = Server::start(move |path| {
        files
            .iter()
            .find(|(name, _)| name == path)
            .map_or(Answer::Status(404), |(_, file)| Answer::File(file.clone()))
    });
    let input = build.etl_naming(&scratch, None);
    assert_eq!(
        stacks(&scratch, &input, &server.url),
        (build.expected(), vec![])
    );
}

#[test]
#[ignore = "needs clang-19, lld-19 and llvm-19"]
fn another_builds_pdb_is_not_used_and_exports_name_only_their_own_code() {
    let build = Build::new(7);
    let other = Build::new(9);
    let scratch = Scratch::new();
    let input = build.merged(&scratch);
    let (found, warnings) = stacks(&scratch, &input, &other.scratch.path(""));
    assert!(
        found.iter().all(|stack| stack.starts_with("t.exe+0x")),
        "{found:#?}"
    );
    assert_one_warning(
        &warnings,
        &["no symbols for t.exe", "another build", "_NT_SYMBOL_PATH"],
    );

    let (found, _) = stacks(
        &scratch,
        &input,
        &place(&scratch, "image/t.exe", build.read("t.exe")),
    );
    let last = format!("t.exe+{:#x}", build.rvas.last().unwrap());
    assert!(
        found.contains("tick") && found.contains(&last),
        "{found:#?}"
    );
}

#[test]
#[ignore = "needs clang-19, lld-19 and llvm-19"]
fn disasm_reads_a_pe_image() {
    let build = Build::new(7);
    let scratch = Scratch::new();
    let arguments = [
        "disasm",
        "^tick$",
        &build.merged(&scratch),
        "--symbol-path",
        &build.scratch.path(""),
    ];
    let (code, _) = outcome(&mut isolated(&scratch, &arguments));
    let is_call = |row: &str| {
        row.contains(" 1 ") && row.contains("<private_caller>") && row.ends_with(";t.c:11")
    };
    assert!(code.lines().any(is_call), "{code}");
}

#[test]
#[ignore = "needs clang-19, lld-19 and llvm-19"]
fn a_pdb_is_found_packed_in_a_plain_folder_and_where_the_linker_wrote_it() {
    let build = Build::new(7);
    let expected = (build.expected(), vec![]);

    let scratch = Scratch::new();
    place(&scratch, "plain/t.pd_", build.packed_pdb());
    assert_eq!(
        stacks(&scratch, &build.etl(&scratch), &scratch.path("plain")),
        expected
    );

    let scratch = Scratch::new();
    let input = build.etl_naming(&scratch, Some(&build.scratch.path("t.pdb")));
    assert_eq!(stacks(&scratch, &input, &scratch.path("")), expected);
}
