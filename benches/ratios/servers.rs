//! wakegraph as a server, and as the client of a slow one. All of it is on loopback.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use wakegraph::profile::{Mapping, NewSample, ProfileBuilder};
use wakegraph::render::{Pprof, Renderer};

use crate::inputs::{self, written};
use crate::measure::{PROGRAM, rounds, run};
use crate::table::row;

const MODULES: u64 = 40;
const LATENCY: Duration = Duration::from_millis(150);

struct WebInterface {
    server: Child,
    address: String,
}

impl WebInterface {
    /// Returns after the first view.
    fn start(program: &str, profile: &str, first_view: &str) -> Self {
        let address = TcpListener::bind("127.0.0.1:0")
            .unwrap()
            .local_addr()
            .unwrap()
            .to_string();
        let mut command = Command::new(program);
        command
            .args([&format!("-http={address}"), "-no_browser", profile])
            .stderr(Stdio::null());
        let started = Self {
            server: command.spawn().unwrap(),
            address,
        };
        while TcpStream::connect(&started.address).is_err() {
            std::thread::sleep(Duration::from_millis(50));
        }
        started.get(first_view);
        started
    }

    fn get(&self, path: &str) {
        let mut stream = TcpStream::connect(&self.address).unwrap();
        write!(
            stream,
            "GET {path} HTTP/1.0\r\nHost: {}\r\n\r\n",
            self.address
        )
        .unwrap();
        let mut answer = String::new();
        stream.read_to_string(&mut answer).unwrap();
        assert!(answer[..15].contains("200"), "{answer}");
    }
}

impl Drop for WebInterface {
    fn drop(&mut self) {
        let _ = self.server.kill();
        let _ = self.server.wait();
    }
}

/// Each round has another focus.
pub fn new_focus() {
    let big = inputs::big_profile(200_000);
    let ours = WebInterface::start(PROGRAM, &big, "/");
    let pprof = WebInterface::start("pprof", &big, "/ui/graph");
    let mut our_focuses = (2..).map(|number| format!("Method{number}$"));
    let mut their_focuses = our_focuses.clone();
    let costs = rounds([
        &mut || ours.get(&format!("/graph?focus={}", our_focuses.next().unwrap())),
        &mut || pprof.get(&format!("/ui/graph?f={}", their_focuses.next().unwrap())),
    ]);
    row(
        "`serve`: its graph under a new focus",
        "`pprof -http`",
        costs.each_ref(),
    );
}

/// A debuginfod that has nothing, and is slow to say so.
fn slow_server() -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    let answer = |mut stream: TcpStream| {
        BufReader::new(&stream)
            .lines()
            .map_while(Result::ok)
            .find(String::is_empty);
        std::thread::sleep(LATENCY);
        stream
            .write_all(b"HTTP/1.1 404 Not Found\r\nConnection: close\r\nContent-Length: 0\r\n\r\n")
    };
    std::thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            std::thread::spawn(move || answer(stream));
        }
    });
    url
}

pub fn slow_symbols() {
    let profile = written("modules.pb.gz", |file| {
        let mut builder = ProfileBuilder::new("samples", "count");
        for module in 1..=MODULES {
            let start = module << 20;
            let [path, build_id] = [format!("/opt/lib{module}.so"), format!("{module:040x}")];
            let mut mapping = Mapping::new(&path);
            mapping.build_id = &build_id;
            mapping.start = start;
            mapping.limit = start + 0x1000;
            let stack = [builder.location_in(mapping, start + 0x10, &[])];
            builder.add(NewSample::new(&stack, &[1])).unwrap();
        }
        Pprof.render(&builder.build(), file).unwrap();
    });
    let urls = format!("DEBUGINFOD_URLS={}", slow_server());
    let cache = concat!(env!("CARGO_TARGET_TMPDIR"), "/symbol-cache");
    let top = || {
        run(&[
            "env",
            &urls,
            &format!("XDG_CACHE_HOME={cache}"),
            PROGRAM,
            "top",
            &profile,
        ])
    };
    let costs = rounds([
        &mut || {
            let _ = std::fs::remove_dir_all(cache);
            assert!(top().contains("404"));
        },
        &mut || drop(top()),
    ]);
    row(
        "`top`, 40 modules from a server that answers in 150 ms",
        "the next run",
        costs.each_ref(),
    );
}
