//! What `serve` answers, and what it refuses. `tests/browser/serve.test.mjs` uses its page.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::process::Stdio;

use wakegraph::profile::{Line, NewSample, ProfileBuilder};
use wakegraph::render::{Pprof, Renderer};

use super::{CPU, Running, address_in};
use crate::support::{Scratch, fixture, run, wakegraph};

struct Served {
    address: String,
    _server: Running,
}

impl Served {
    fn start(arguments: &[&str]) -> Self {
        let mut command = wakegraph(&[&["-http=:0", "-no_browser", "-q"], arguments].concat());
        let mut server = Running(command.stderr(Stdio::piped()).spawn().unwrap());
        Self {
            address: address_in(server.0.stderr.as_mut().unwrap()),
            _server: server,
        }
    }

    /// The answer's head and body.
    fn ask(&self, request: &str) -> (String, String) {
        let mut stream = TcpStream::connect(&self.address).unwrap();
        stream.write_all(request.as_bytes()).unwrap();
        let mut answer = String::new();
        stream.read_to_string(&mut answer).unwrap();
        let (head, body) = answer.split_once("\r\n\r\n").unwrap();
        (head.to_owned(), body.to_owned())
    }

    fn get(&self, path: &str, headers: &str) -> (String, String) {
        self.ask(&format!(
            "GET {path} HTTP/1.1\r\nHost: {}\r\n{headers}\r\n",
            self.address
        ))
    }
}

#[test]
fn a_view_is_the_report_with_the_same_options() {
    let served = Served::start(&[&fixture(CPU), "-hide=sweep"]);
    assert!(served.address.starts_with("localhost:"));
    // One who never finishes a request holds up nobody.
    let _slow = TcpStream::connect(&served.address).unwrap();
    for report in ["top", "dot", "svg", "callgrind"] {
        let (head, body) = served.get(&format!("/{report}?focus=json%5C.&nodecount=9"), "");
        assert!(
            head.contains("Content-Security-Policy: default-src 'none'"),
            "{head}"
        );
        assert_eq!(
            body,
            run(&[
                report,
                &fixture(CPU),
                "-hide=sweep",
                r"-focus=json\.",
                "-nodecount=9"
            ])
        );
    }
}

#[test]
fn another_site_is_refused() {
    let served = Served::start(&[&fixture(CPU)]);
    let own_origin = format!("Origin: http://{}\r\n", served.address);
    assert!(served.get("/top", &own_origin).0.contains(" 200 "));
    for (head, body) in [
        served.ask("GET /top HTTP/1.1\r\nHost: other.example\r\n\r\n"),
        served.ask("GET /top HTTP/1.1\r\nHost: localhost.other.example:80\r\n\r\n"),
        served.ask("GET /top HTTP/1.0\r\n\r\n"),
        served.get("/top", "Origin: http://other.example\r\n"),
        served.get(
            "/top",
            "Sec-Fetch-Site: cross-site\r\nSec-Fetch-Dest: script\r\n",
        ),
    ] {
        assert!(
            head.contains(" 403 ") && !body.contains("runtime"),
            "{head}"
        );
    }
}

#[test]
fn an_oversized_request_is_refused() {
    let served = Served::start(&[&fixture(CPU)]);
    assert!(
        served
            .get(&format!("/top?focus={}", "x".repeat(100_000)), "")
            .0
            .contains(" 431 ")
    );
    assert!(
        served
            .get("/top", "Content-Length: 1000000000\r\n")
            .0
            .contains(" 413 ")
    );
    assert!(served.get("/top", "").0.contains(" 200 "));
}

#[test]
fn no_file_outside_the_source_path_is_served() {
    let scratch = Scratch::new();
    std::fs::create_dir(scratch.path("src")).unwrap();
    scratch.write("src/inside.c", "public text\n");
    let outside = scratch.write("outside.c", "private text\n");
    std::os::unix::fs::symlink(&outside, scratch.path("src/link.c")).unwrap();
    let mut builder = ProfileBuilder::new("samples", "count");
    for file in ["inside.c", "../outside.c", "link.c", &outside] {
        let stack = [builder.location(&[Line::new("work").at(file, 1)])];
        builder.add(NewSample::new(&stack, &[1])).unwrap();
    }
    let mut bytes = Vec::new();
    Pprof.render(&builder.build(), &mut bytes).unwrap();
    let served = Served::start(&[
        &scratch.write("profile", bytes),
        "--source-path",
        &scratch.path("src"),
    ]);

    assert!(
        served
            .get("/list?function=work", "")
            .1
            .contains("public text")
    );
    let widened = format!("/list?function=work&source_path={}", scratch.path(""));
    for path in [
        "/list?function=work",
        "/",
        "/html",
        &widened,
        "/../outside.c",
        &outside,
    ] {
        assert!(!served.get(path, "").1.contains("private text"), "{path}");
    }
}
