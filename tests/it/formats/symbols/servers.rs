//! Symbol servers and debuginfod, played by a server on loopback.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::sync::{Arc, Mutex};

use crate::support::symbols::*;
use crate::support::{Scratch, fixture};

pub enum Answer {
    File(Vec<u8>),
    Gzipped(Vec<u8>),
    Status(u16),
    Silence,
    /// Starts a file and never ends it.
    Stall,
    /// Starts a file and hangs up.
    Cut,
}

pub struct Server {
    pub url: String,
    /// The lines of each request's head.
    requests: Arc<Mutex<Vec<Vec<String>>>>,
}

impl Server {
    pub fn start(answer: impl Fn(&str) -> Answer + Send + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server = Self {
            url: format!("http://{}", listener.local_addr().unwrap()),
            requests: Arc::default(),
        };
        let requests = Arc::clone(&server.requests);
        std::thread::spawn(move || {
            let mut kept_open = Vec::new();
            for mut stream in listener.incoming().flatten() {
                // A body is left unread, and the connection open.
                let lines = BufReader::new(&stream).lines().map_while(Result::ok);
                let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
                let path = head[0].split(' ').nth(1).unwrap();
                requests.lock().unwrap().push(head.clone());
                let start = |status, size| {
                    format!(
                        "HTTP/1.1 {status} X\r\nConnection: close\r\nContent-Length: \
                         {size}\r\n\r\n"
                    )
                };
                let answer = answer(path);
                let hangs_up = matches!(answer, Answer::Cut);
                let _ = stream.write_all(&match answer {
                    Answer::File(body) => [start(200, body.len()).into_bytes(), body].concat(),
                    Answer::Gzipped(body) => {
                        let mut packed =
                            flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
                        packed.write_all(&body).unwrap();
                        let packed = packed.finish().unwrap();
                        let head = start(200, packed.len())
                            .replace("Connection", "Content-Encoding: gzip\r\nConnection");
                        [head.into_bytes(), packed].concat()
                    }
                    Answer::Status(status) => start(status, 0).into_bytes(),
                    Answer::Silence => Vec::new(),
                    Answer::Stall | Answer::Cut => (start(200, 1000) + "Microsoft").into_bytes(),
                });
                kept_open.extend((!hangs_up).then_some(stream));
            }
        });
        server
    }

    pub fn requests(&self) -> Vec<String> {
        let path = |head: &Vec<String>| head[0].split(' ').nth(1).unwrap().to_owned();
        self.requests.lock().unwrap().iter().map(path).collect()
    }

    /// Whether the first request had this header.
    pub fn was_sent(&self, header: &str) -> bool {
        self.requests.lock().unwrap()[0]
            .iter()
            .any(|line| line.eq_ignore_ascii_case(header))
    }
}

const IMAGE: Module<'static> = Module {
    path: r"C:\app\t.exe",
    build_id: "0123456789ABCDEF0123456789ABCDEF1/t.pdb/5F0000003000",
    offset: 0,
    size: 0x3000,
};

#[test]
fn debuginfod_is_asked_once_and_then_its_cache() {
    let server = Server::start(|_| Answer::File(fs::read(fixture("linux/metronome")).unwrap()));
    let scratch = Scratch::new();
    let profile = poller_profile(&scratch, &METRONOME);
    for _ in 0..2 {
        let found = outcome(
            isolated(&scratch, &["folded", &profile])
                .env("DEBUGINFOD_URLS", format!("{}/ ", server.url)),
        );
        assert_eq!(found, ("poll_for_work 7\n".into(), vec![]));
    }
    assert_eq!(
        server.requests(),
        [format!("/buildid/{METRONOME_ID}/debuginfo")]
    );
    assert!(
        scratch
            .dir()
            .join("cache/debuginfod_client")
            .join(METRONOME_ID)
            .join("debuginfo")
            .is_file()
    );
}

#[test]
fn a_bad_server_costs_one_warning_and_leaves_nothing_in_the_cache() {
    type Fault = (fn(&str) -> Answer, &'static str, usize);
    let faults: [Fault; 7] = [
        (|_| Answer::Silence, "stalled for 1 s", 1),
        (|_| Answer::Stall, "stalled for 1 s", 1),
        (|_| Answer::Status(404), "404", 6),
        (|_| Answer::Status(403), "does not have", 6),
        (|_| Answer::Status(503), "503", 2),
        (
            |_| Answer::File(b"<html>Sign in</html>".into()),
            "not a symbol file",
            2,
        ),
        (
            |_| Answer::File(b"Microsoft C/C++ MSF 7.00\r\n\x1aDS\0\0\0rubbish".repeat(200)),
            "damaged",
            2,
        ),
    ];
    for (answer, cause, request_count) in faults {
        let server = Server::start(answer);
        let scratch = Scratch::new();
        let profile = scratch.write("t.pb", IMAGE.profile(&[(&[0x1010], 2)]));
        let path = format!(
            "srv*{}*{}",
            scratch.path("store"),
            server.url.replace("//", "//me:secret@")
        );
        let (stacks, warnings) = outcome(
            isolated(&scratch, &["folded", &profile, "--symbol-timeout=1"])
                .env("_NT_SYMBOL_PATH", path),
        );
        assert_eq!(stacks, "t.exe+0x1010 2\n");
        assert_one_warning(&warnings, &["t.exe", &server.url, cause]);
        assert!(!warnings[0].contains("secret"));
        assert!(server.was_sent("authorization: Basic bWU6c2VjcmV0"));
        assert_eq!(
            (
                server.requests().len(),
                fs::read_dir(scratch.path("store")).unwrap().count()
            ),
            (request_count, 0)
        );
    }
}

#[test]
fn the_next_server_is_tried_after_one_that_hangs() {
    let bad = Server::start(|_| Answer::Silence);
    let scratch = Scratch::new();
    let good = Server::start(|_| Answer::File(fs::read(fixture("linux/metronome")).unwrap()));
    let mut command = isolated(&scratch, &["folded", &poller_profile(&scratch, &METRONOME)]);
    let (stacks, warnings) = outcome(
        command
            .env("DEBUGINFOD_URLS", format!("{} {}", bad.url, good.url))
            .env("DEBUGINFOD_TIMEOUT", "2"),
    );
    assert_eq!(stacks, "poll_for_work 7\n");
    assert_one_warning(&warnings, &[&bad.url, "stalled"]);
}

#[test]
fn names_from_a_trace_cannot_steer_a_request() {
    let server = Server::start(|_| Answer::Status(404));
    let scratch = Scratch::new();
    let ask = |path, build_id| {
        let profile = scratch.write(
            "t.pb",
            Module {
                path,
                build_id,
                ..IMAGE
            }
            .profile(&[(&[0x1010], 2)]),
        );
        outcome(&mut isolated(
            &scratch,
            &["folded", &profile, "--symbol-path", &server.url],
        ));
    };
    ask(r"C:\app\..", r"0123456789ABCDEF1/../5F0000003000");
    ask("/bin/absent", "../../../../escape");
    assert_eq!(server.requests(), [""; 0]);
    ask("t.exe", r"0123456789ABCDEF1/..\..\a?b#.pdb/");
    assert_eq!(
        server.requests()[0],
        "/a%3Fb%23.pdb/0123456789ABCDEF1/a%3Fb%23.pdb"
    );
}

#[test]
fn symbolize_none_asks_no_server() {
    let server = Server::start(|_| Answer::Status(404));
    let scratch = Scratch::new();
    let trace = fixture("linux/metronome-dwarf.perf.data.gz");
    for input in [trace, poller_profile(&scratch, &METRONOME)] {
        outcome(&mut isolated(
            &scratch,
            &[
                "folded",
                &input,
                "--symbolize=none",
                "--symbol-path",
                &server.url,
            ],
        ));
    }
    assert_eq!(server.requests(), [""; 0]);
}

fn metronome() -> Vec<u8> {
    fs::read(fixture("linux/metronome")).unwrap()
}

fn poller_with(scratch: &Scratch, variables: &[(&str, &str)]) -> (String, Vec<String>) {
    let mut command = isolated(scratch, &["folded", &poller_profile(scratch, &METRONOME)]);
    outcome(command.envs(variables.iter().copied()))
}

#[test]
fn a_gzipped_answer_is_unpacked_and_the_environments_headers_are_sent() {
    let server = Server::start(|_| Answer::Gzipped(metronome()));
    let scratch = Scratch::new();
    let headers = scratch.write("headers", "X-Token: abc\r\n\r\n");
    let variables = [
        ("DEBUGINFOD_URLS", &*server.url),
        ("DEBUGINFOD_HEADERS_FILE", &headers),
        ("DEBUGINFOD_TIMEOUT", "0"),
    ];
    assert_eq!(
        poller_with(&scratch, &variables),
        ("poll_for_work 7\n".into(), vec![])
    );
    assert!(server.was_sent("x-token: abc"));
}

#[test]
fn a_file_over_the_environments_limit_is_refused() {
    let server = Server::start(|_| Answer::File(metronome()));
    let (stacks, warnings) = poller_with(
        &Scratch::new(),
        &[
            ("DEBUGINFOD_URLS", &server.url),
            ("DEBUGINFOD_MAXSIZE", "1000"),
        ],
    );
    assert!(stacks.starts_with("metronome+0x"));
    assert_one_warning(&warnings, &["over the limit of 1000 bytes"]);
}

#[test]
fn a_miss_is_remembered_for_that_server_alone() {
    let lacking = Server::start(|_| Answer::Status(404));
    let scratch = Scratch::new();
    for _ in 0..2 {
        assert_one_warning(
            &poller_with(&scratch, &[("DEBUGINFOD_URLS", &lacking.url)]).1,
            &["does not have"],
        );
        assert_eq!(lacking.requests().len(), 2);
    }
    let other = Server::start(|_| Answer::File(metronome()));
    assert_eq!(
        poller_with(&scratch, &[("DEBUGINFOD_URLS", &other.url)]).0,
        "poll_for_work 7\n"
    );
}

#[test]
fn a_store_is_also_asked_in_lower_case() {
    let server = Server::start(|_| Answer::Status(404));
    let scratch = Scratch::new();
    let profile = scratch.write("t.pb", IMAGE.profile(&[(&[0x1010], 2)]));
    outcome(&mut isolated(
        &scratch,
        &["folded", &profile, "--symbol-path", &server.url],
    ));
    assert!(
        server
            .requests()
            .contains(&"/t.pdb/0123456789abcdef0123456789abcdef1/t.pdb".to_owned())
    );
}

#[test]
fn folders_in_the_layouts_of_debuginfod_and_pprof_are_searched() {
    let (first, rest) = METRONOME_ID.split_at(2);
    for (variable, start, name) in [
        (
            "DEBUGINFOD_URLS",
            "file://",
            format!("buildid/{METRONOME_ID}/debuginfo"),
        ),
        ("PPROF_BINARY_PATH", "", format!("{METRONOME_ID}/any name")),
        ("PPROF_BINARY_PATH", "", format!("{first}/{rest}.debug")),
        ("PPROF_BINARY_PATH", "", "opt/demo/metronome".to_owned()),
    ] {
        let scratch = Scratch::new();
        crate::support::symbols::place(&scratch, &format!("store/{name}"), metronome());
        let store = format!("{start}{}", scratch.path("store"));
        assert_eq!(
            poller_with(&scratch, &[(variable, &store)]).0,
            "poll_for_work 7\n",
            "{name}"
        );
    }
}

/// A profile of metronome, after so many libraries that only a server could have.
fn many_modules(scratch: &Scratch, count: usize) -> Vec<String> {
    let library = |number| {
        let module = Module {
            path: "/opt/absent.so",
            build_id: &format!("{number:040x}"),
            ..METRONOME
        };
        scratch.write(&format!("{number}.pb"), module.profile(&[(&[0x1010], 1)]))
    };
    (0..count)
        .map(library)
        .chain([poller_profile(scratch, &METRONOME)])
        .collect()
}

#[test]
fn one_cut_download_does_not_drop_a_server_and_many_do() {
    for (failures, has_name) in [(1, true), (9, false)] {
        let server = Server::start(|path| match path.contains(METRONOME_ID) {
            true => Answer::File(metronome()),
            false => Answer::Cut,
        });
        let scratch = Scratch::new();
        let mut command = isolated(&scratch, &["folded"]);
        let (stacks, warnings) = outcome(
            command
                .args(many_modules(&scratch, failures))
                .env("DEBUGINFOD_URLS", &server.url),
        );
        assert_eq!(stacks.contains("poll_for_work"), has_name, "{warnings:?}");
        assert!(warnings[0].contains(&server.url), "{warnings:?}");
        assert!(!has_name || warnings.len() == 1, "{warnings:?}");
        assert!(!warnings[0].contains("set DEBUGINFOD_URLS"), "{warnings:?}");
        assert!(server.requests().len() <= 3, "{:?}", server.requests());
    }
}
