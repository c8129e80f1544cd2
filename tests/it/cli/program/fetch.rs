//! Inputs that are URLs, on servers that the tests start on loopback.

use std::fs;
use std::process::{Command, Output, Stdio};

use super::{CPU, Running, address_in, build_go_program};
use crate::formats::symbols::servers::{Answer, Server};
use crate::support::{Scratch, fixture, refusal, run, succeed, text, tool, wakegraph};

fn fetch(scratch: &Scratch, arguments: &[&str]) -> Output {
    wakegraph(arguments)
        .env("PPROF_TMPDIR", scratch.dir())
        .output()
        .unwrap()
}

/// The report, and the paths of the profiles that were saved.
fn fetched(scratch: &Scratch, arguments: &[&str]) -> (String, Vec<String>) {
    let output = fetch(scratch, arguments);
    let said = text(&output.stderr);
    assert!(output.status.success(), "{said}");
    let saved = said
        .lines()
        .filter_map(|line| line.strip_prefix("Saved profile in "));
    (text(&output.stdout), saved.map(str::to_owned).collect())
}

fn cpu_profile(_: &str) -> Answer {
    Answer::File(fs::read(fixture(CPU)).unwrap())
}

#[test]
#[ignore = "needs Go and pprof"]
fn a_go_servers_profiles_print_what_pprof_prints_of_the_saved_files() {
    let scratch = Scratch::new();
    let binary = build_go_program(&scratch, &["-ldflags=-w"]);
    let mut server = Running(
        Command::new(&binary)
            .stdout(Stdio::piped())
            .spawn()
            .unwrap(),
    );
    let address = address_in(server.0.stdout.take().unwrap());
    for (arguments, function) in [
        (
            &[&*format!("http://{address}/debug/pprof/heap")][..],
            "main.allocate",
        ),
        (&[&format!("{address}/debug/pprof/goroutine")], "main.idle"),
        (&[&format!("{address}/debug/pprof/mutex")], "main.contend"),
        (&["-seconds=1", &address], "main.spin"),
    ] {
        let (top, saved) = fetched(&scratch, &[&["-top"], arguments].concat());
        assert_eq!(top, tool("pprof", &["-top", &saved[0]]));
        assert!(top.contains(function), "{top}");
    }

    // Without DWARF, the lines come from Go's own table.
    let (listing, _) = fetched(
        &scratch,
        &["-disasm=main.spin", "-seconds=1", &binary, &address],
    );
    assert!(listing.contains("profiled.go:33"), "{listing}");

    for (path, cause) in [
        ("/debug/pprof/goroutine?debug=2", "is a dump of stacks"),
        ("/debug/pprof/trace?seconds=1", "execution trace"),
        ("/debug/pprof/", "it starts with \"<html>\""),
        ("/nothing", "404 Not Found: \"404 page not found\""),
    ] {
        let said = text(&fetch(&scratch, &["top", &format!("{address}{path}")]).stderr);
        assert!(said.contains(cause), "{said}");
    }
}

#[test]
fn several_are_merged_and_each_is_saved() {
    let server = Server::start(cpu_profile);
    let scratch = Scratch::new();
    let (top, saved) = fetched(&scratch, &["top", "--seconds=2", &server.url, &server.url]);
    assert_eq!(top, run(&["top", &fixture(CPU), &fixture(CPU)]));
    assert_eq!(server.requests(), ["/debug/pprof/profile?seconds=2"; 2]);
    assert!(saved.len() == 2 && saved[0] != saved[1]);
    assert_eq!(
        fs::read(&saved[1]).unwrap(),
        fs::read(fixture(CPU)).unwrap()
    );
}

#[test]
fn a_password_goes_to_the_server_alone() {
    let scratch = Scratch::new();
    for answer in [
        cpu_profile,
        |_: &str| Answer::Status(500),
        |_: &str| Answer::File(b"Sign in".into()),
    ] {
        let server = Server::start(answer);
        let url = server.url.replace("//", "//me:secret@") + "/heap?token=secret";
        let output = fetch(&scratch, &["html", &url]);
        assert!(server.was_sent("authorization: Basic bWU6c2VjcmV0"));
        assert!(text(&output.stderr).contains("/heap"));
        assert!(!(text(&output.stdout) + &text(&output.stderr)).contains("secret"));
    }
}

#[test]
fn an_at_sign_in_a_path_is_no_user_and_a_password_is_decoded() {
    let server = Server::start(cpu_profile);
    let url = server.url.replace("//", "//me:s%65cret@") + "/pods/a@b/profile?seconds=0";
    fetched(&Scratch::new(), &["top", &url]);
    assert_eq!(server.requests(), ["/pods/a@b/profile?seconds=0"]);
    assert!(server.was_sent("authorization: Basic bWU6c2VjcmV0"));
    let said = refusal(&["top", &server.url.replace("//", "//me:top/secret@")]);
    assert!(said.contains("%2F") && !said.contains("secret"), "{said}");
}

#[test]
fn a_server_names_the_addresses_of_its_profile() {
    let profile = "goroutine profile: total 3\n3 @ 0x1001 0x2001\n";
    let server = Server::start(move |path| match path {
        "/symbolz" => Answer::File(b"0x1000 wait\n0x2000 main\n".into()),
        _ => Answer::File(profile.into()),
    });
    let scratch = Scratch::new();
    let (stacks, saved) = fetched(
        &scratch,
        &[
            "folded",
            "-symbolize=remote",
            &format!("{}/threadz", server.url),
        ],
    );
    assert_eq!(stacks, "main;wait 3\n");
    assert_eq!(run(&["folded", &saved[0]]), stacks);
}

fn openssl(scratch: &Scratch, words: &str) -> Command {
    let mut command = Command::new("openssl");
    command.args(words.split(' ')).current_dir(scratch.dir());
    command
}

/// Serves a profile with `own.pem` to the clients that this authority has signed, and gives its URL.
fn tls_server(scratch: &Scratch, authority: &str) -> (Running, String) {
    scratch.write("cpu", fs::read(fixture(CPU)).unwrap());
    let words = format!(
        "s_server -accept 127.0.0.1:0 -no_dhe -WWW -http_server_binmode -cert own.pem -key own.key \
         -CAfile {authority} -Verify 1"
    );
    let mut command = openssl(scratch, &words);
    command.stdout(Stdio::piped()).stderr(Stdio::null());
    let mut server = Running(command.spawn().unwrap());
    let address = address_in(server.0.stdout.as_mut().unwrap());
    (server, format!("https://{address}/cpu"))
}

#[test]
#[ignore = "needs openssl"]
fn tls_checks_the_server_and_shows_the_clients_certificate() {
    let scratch = Scratch::new();
    let new = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes";
    succeed(&mut openssl(
        &scratch,
        &format!("{new} -subj /CN=authority -keyout ca.key -out ca.pem"),
    ));
    let signed = "-CA ca.pem -CAkey ca.key -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE";
    succeed(&mut openssl(
        &scratch,
        &format!("{new} {signed} -subj /CN=peer -keyout own.key -out own.pem"),
    ));
    let (_server, url) = tls_server(&scratch, "ca.pem");

    let [ca, certificate, key] = [("ca", "ca.pem"), ("cert", "own.pem"), ("key", "own.key")]
        .map(|(flag, file)| format!("-tls_{flag}={}", scratch.path(file)));
    let top = run(&["top", &fixture(CPU)]);
    assert_eq!(
        fetched(&scratch, &["-top", &ca, &certificate, &key, &url]).0,
        top
    );
    let unchecked = url.replace("https", "https+insecure");
    assert_eq!(
        fetched(&scratch, &["-top", &certificate, &key, &unchecked]).0,
        top
    );
    for arguments in [
        &["-top", &certificate, &key, &url][..],
        &["-top", &ca, &url],
    ] {
        let said = text(&fetch(&scratch, arguments).stderr);
        assert!(
            said.contains("cannot fetch") && said.to_lowercase().contains("certificate"),
            "{said}"
        );
    }
}

#[test]
#[ignore = "needs openssl"]
fn tls_takes_a_named_self_signed_certificate_and_a_clients_of_version_1() {
    let scratch = Scratch::new();
    let new = "req -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj /CN=peer";
    for words in [
        format!("{new} -x509 -addext subjectAltName=IP:127.0.0.1 -keyout own.key -out own.pem"),
        format!("{new} -keyout old.key -out old.csr"),
        "x509 -req -in old.csr -CA own.pem -CAkey own.key -subj /CN=old -out old.pem".to_owned(),
    ] {
        succeed(&mut openssl(&scratch, &words));
    }
    let (_server, url) = tls_server(&scratch, "own.pem");
    let [ca, old, old_key, own] = [
        ("ca", "own.pem"),
        ("cert", "old.pem"),
        ("key", "old.key"),
        ("cert", "own.pem"),
    ]
    .map(|(flag, file)| format!("-tls_{flag}={}", scratch.path(file)));
    let (top, _) = fetched(&scratch, &["-top", &ca, &old, &old_key, &url]);
    assert_eq!(top, run(&["top", &fixture(CPU)]));
    assert!(refusal(&["-top", &ca, &own, &old_key, &url]).contains("is not the key of"));
    let other_name = url.replace("127.0.0.1", "localhost");
    let said = text(&fetch(&scratch, &["-top", &ca, &old, &old_key, &other_name]).stderr);
    assert!(said.contains("not valid for name"), "{said}");
}
