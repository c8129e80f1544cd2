//! The SVG, flame graph, HTML and Firefox Profiler writers. `tests/browser` has the tests that need
//! a browser.

mod firefox;
mod flamegraph;
mod html;
mod svg;

use regex::Regex;

const STACKS: &str = "main;parse;lex 30\nmain;parse;parse;lex 10\nmain;draw;lex 5\nmain;draw 55\n";
const METRONOME: &str = "linux/metronome.perf-script.txt.gz";
const DESKTOP: &str = "linux/desktop.perf-script.txt.gz";

/// The groups of each match.
fn captures<'a, const N: usize>(pattern: &str, text: &'a str) -> Vec<[&'a str; N]> {
    Regex::new(pattern)
        .unwrap()
        .captures_iter(text)
        .map(|found| found.extract().1)
        .collect()
}

/// A page without its style and scripts, which would swamp a snapshot.
fn markup(page: &str) -> String {
    let code =
        Regex::new(r#"(?s)<style>.*?</style>|<script( type="module")?>.*?</script>|base64,[^"]*"#)
            .unwrap();
    code.replace_all(page, "").into_owned()
}
