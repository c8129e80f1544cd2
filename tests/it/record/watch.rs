//! `watch`, in a pipe and in a terminal. tmux is the terminal.

use std::time::{Duration, Instant};

use serde_json::Value;

use super::{Running, build};
use crate::support::{Scratch, json, run, tool};

/// A shell in a terminal of its own, which ends with the test.
struct Tmux(String);

impl Tmux {
    fn start(scratch: &Scratch) -> Self {
        let tmux = Self(scratch.path("socket"));
        tmux.run(&[
            "new-session",
            "-d",
            "-x",
            "110",
            "-y",
            "30",
            "-c",
            &scratch.path(""),
            "sh",
        ]);
        tmux
    }

    fn run(&self, arguments: &[&str]) -> String {
        tool(
            "tmux",
            &[&["-u", "-f", "/dev/null", "-S", &self.0], arguments].concat(),
        )
    }

    fn press(&self, keys: &[&str]) {
        self.run(&[&["send-keys"], keys].concat());
    }

    #[track_caller]
    fn screen_with(&self, words: &str) -> String {
        let started = Instant::now();
        loop {
            let screen = self.run(&["capture-pane", "-p"]);
            if screen.contains(words) {
                return screen;
            }
            assert!(
                started.elapsed() < Duration::from_secs(30),
                "no {words} in\n{screen}"
            );
            std::thread::sleep(Duration::from_millis(100));
        }
    }

    /// Starts `watch`. When it ends, the shell says whether the terminal's modes are as before.
    fn watch(&self, options: &str) {
        let command = format!(
            "clear; trap : INT; modes=$(stty -g); sh -c 'echo $$ >pid; exec {} watch {options}'; \
             [ $(stty -g) = $modes ] && echo modes-$((1+1))-kept",
            env!("CARGO_BIN_EXE_wakegraph")
        );
        self.press(&[&command, "Enter"]);
    }

    #[track_caller]
    fn assert_restored(&self) {
        self.screen_with("modes-2-kept");
        assert_eq!(
            self.run(&["display", "-p", "#{alternate_on} #{cursor_flag}"]),
            "0 1\n"
        );
    }
}

impl Drop for Tmux {
    fn drop(&mut self) {
        self.run(&["kill-server"]);
    }
}

#[test]
#[ignore = "needs tmux, cc and root"]
fn live_watch_names_the_code_and_obeys_its_keys() {
    let scratch = Scratch::new();
    let program = Running::start(&build(&scratch, "sleep_loop.c"), |_| {});
    let tmux = Tmux::start(&scratch);
    tmux.watch(&format!("-p {}", program.pid()));
    let screen = tmux.screen_with("save_rarely");
    let row = screen.lines().find(|line| line.contains("poll_for_work"));
    assert!(row.is_some_and(|row| row.contains(" 20.")), "{screen}");
    assert!(screen.contains("Why the CPUs left idle"), "{screen}");

    tmux.press(&["s"]);
    tmux.screen_with("sort (cpu)");
    tmux.press(&["/", "SAVE", "Enter"]);
    assert!(!tmux.screen_with("filter (SAVE)").contains("poll_for_work"));
    tmux.press(&["Enter"]);
    let details = tmux.screen_with("Enter back");
    assert!(
        details.contains("timer → sleep_loop") && details.contains("save_rarely"),
        "{details}"
    );
    tmux.press(&["w"]);
    tmux.screen_with("as wakegraph-watch-1.data");
    tmux.press(&["q"]);
    tmux.assert_restored();

    let saved = json(&[
        "summary",
        "--json",
        "-p",
        "sleep_loop",
        &scratch.path("wakegraph-watch-1.data"),
    ]);
    assert_eq!(saved["findings"][0]["code"]["function"], "poll_for_work");
}

#[test]
#[ignore = "needs tmux and root"]
fn live_watch_restores_the_terminal_however_it_ends() {
    let scratch = Scratch::new();
    let tmux = Tmux::start(&scratch);
    for signal in [Some("INT"), Some("TERM"), Some("HUP"), Some("QUIT"), None] {
        tmux.watch(if signal.is_some() { "" } else { "--duration 3" });
        tmux.screen_with("idle exits a second");
        if let Some(signal) = signal {
            tool(
                "sh",
                &[
                    "-c",
                    &format!("kill -{signal} $(cat {})", scratch.path("pid")),
                ],
            );
        }
        tmux.assert_restored();
    }
}

#[test]
#[ignore = "needs cc and root"]
fn live_watch_in_a_pipe_prints_a_summary_for_each_interval() {
    let scratch = Scratch::new();
    let program = Running::start(&build(&scratch, "sleep_loop.c"), |_| {});
    let watch = [
        "watch",
        "--all-wakeups",
        "-p",
        &program.pid(),
        "--duration",
        "3",
    ];
    let lines = run(&[&watch[..], &["--json"]].concat());
    assert_eq!(lines.lines().count(), 3);
    for line in lines.lines().skip(1) {
        let summary: Value = serde_json::from_str(line).unwrap();
        assert_eq!(summary["findings"][0]["code"]["function"], "poll_for_work");
        assert!(
            (42.0..58.0).contains(&summary["rate"].as_f64().unwrap()),
            "{line}"
        );
    }
    assert_eq!(
        run(&[&watch[..], &["--interval", "1.5"]].concat())
            .matches("\nTotal ")
            .count(),
        2
    );
}
