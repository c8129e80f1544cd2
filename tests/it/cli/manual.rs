//! Runs the commands in the README and the docs.
//!
//! In a `console` block, a line that starts with `$ ` is a command, and the lines after it are its
//! output, in which `...` stands for anything. A `console live` block records this machine, so its
//! numbers may differ.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use regex::Regex;

use crate::support::{Scratch, fixture, text, wakegraph};

fn pages() -> Vec<(PathBuf, String)> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let docs = fs::read_dir(root.join("docs"))
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let paths = docs
        .filter(|path| path.is_file())
        .chain([root.join("README.md")]);
    paths
        .map(|path| (path.clone(), fs::read_to_string(path).unwrap()))
        .collect()
}

/// Line breaks and the widths of columns do not count.
fn pattern_of(expected: &str, is_live: bool) -> Regex {
    let quantity = Regex::new(r"\d[\d.,]*( [mµ]?s\b)?").unwrap();
    let part = |text: &str| {
        let text = text.split_whitespace().collect::<Vec<_>>().join(" ");
        match is_live {
            true => quantity
                .split(&text)
                .map(regex::escape)
                .collect::<Vec<_>>()
                .join(quantity.as_str()),
            false => regex::escape(&text),
        }
    };
    Regex::new(&format!(
        "^{}$",
        expected
            .split("...")
            .map(part)
            .collect::<Vec<_>>()
            .join(".*")
    ))
    .unwrap()
}

/// Runs each page's blocks of this kind in one folder, and returns how many commands there were.
fn run_blocks(is_live: bool) -> usize {
    let opening = if is_live { "console live" } else { "console" };
    let block = Regex::new(&format!(r"(?s)```{opening}(\n.*?)```")).unwrap();
    let programs = Path::new(env!("CARGO_BIN_EXE_wakegraph")).parent().unwrap();
    let path = format!("{}:{}", programs.display(), std::env::var("PATH").unwrap());
    let mut count = 0;
    for (page, content) in pages() {
        let scratch = Scratch::new();
        std::os::unix::fs::symlink(fixture(""), scratch.path("fixtures")).unwrap();
        let mut status = 0;
        for step in block
            .captures_iter(&content)
            .flat_map(|found| found.extract::<1>().1[0].split("\n$ ").skip(1))
        {
            let step = step.replace("\\\n", "");
            let (command, expected) = step.split_once('\n').unwrap_or((&step, ""));
            let mut shell = Command::new("sh");
            shell.args([
                "-c",
                &format!("(exit {status}); {}", command.trim_start_matches("sudo ")),
            ]);
            shell
                .env_remove("DEBUGINFOD_URLS")
                .env("PATH", &path)
                .current_dir(scratch.dir());
            let output = shell.output().unwrap();
            status = output.status.code().unwrap();
            let printed = text(&output.stdout);
            let words = printed.split_whitespace().collect::<Vec<_>>().join(" ");
            assert!(
                status < 2 && pattern_of(expected, is_live).is_match(&words),
                "{}: `{command}` printed\n{printed}{}",
                page.display(),
                text(&output.stderr)
            );
            count += 1;
        }
    }
    count
}

#[test]
fn the_commands_on_bundled_files_print_what_the_manual_shows() {
    assert!(run_blocks(false) >= 6);
}

#[test]
#[ignore = "needs root, a C compiler and redis"]
fn live_recordings_print_what_the_manual_shows() {
    assert!(run_blocks(true) >= 8);
}

#[test]
fn every_other_command_in_the_manual_has_only_options_that_exist() {
    let command = Regex::new(r"(?m)(?:^    |`)(?:sudo )?wakegraph ([a-z-][^`#|\n]*)").unwrap();
    let mut count = 0;
    for (page, content) in pages() {
        for found in command.captures_iter(&content) {
            let own_words = found[1].split_whitespace().take_while(|&word| word != "--");
            // The help comes only once all that is before it has been understood.
            let words: Vec<_> = own_words.chain(["--help"]).collect();
            let output = wakegraph(&words).output().unwrap();
            assert!(
                output.status.success(),
                "{}: {words:?}: {}",
                page.display(),
                text(&output.stderr)
            );
            count += 1;
        }
    }
    assert!(count > 40);
}

#[test]
fn every_link_within_the_manual_leads_to_a_file_and_a_heading() {
    let link = Regex::new(r"\]\(([\w./-]*)(?:#([\w-]+))?\)").unwrap();
    let anchor = |heading: &str| {
        heading
            .trim_start_matches(['#', ' '])
            .to_lowercase()
            .replace(['`', ',', '\''], "")
            .replace(' ', "-")
    };
    for (page, content) in pages() {
        for found in link.captures_iter(&content) {
            let target = if found[1].is_empty() {
                page.clone()
            } else {
                page.parent().unwrap().join(&found[1])
            };
            let target = String::from_utf8_lossy(&fs::read(&target).expect(&found[0])).into_owned();
            let mut headings = target
                .lines()
                .filter(|line| line.starts_with('#'))
                .map(anchor);
            let has_heading = found
                .get(2)
                .is_none_or(|wanted| headings.any(|heading| heading == wanted.as_str()));
            assert!(has_heading, "{}: {}", page.display(), &found[0]);
        }
    }
}
