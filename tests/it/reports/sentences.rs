//! Each number in a finding's sentence agrees with the rest of the summary's JSON.

use regex::{Captures, Regex};
use serde_json::Value;

use crate::support::{corpus, fixture, wakegraph};

/// A finding, in the summary that has it.
struct Subject<'a> {
    summary: &'a Value,
    finding: &'a Value,
}

fn number(value: &Value) -> f64 {
    value.as_f64().unwrap_or(f64::NAN)
}

impl Subject<'_> {
    fn own(&self, key: &str) -> f64 {
        number(&self.finding[key])
    }

    fn timing(&self, key: &str) -> f64 {
        number(&self.finding["timing"][key])
    }

    fn seconds(&self) -> f64 {
        number(&self.summary["duration_s"])
    }

    fn threads(&self) -> impl Iterator<Item = &Value> {
        self.summary["threads"].as_array().unwrap().iter()
    }

    fn of_thread(&self, key: &str) -> f64 {
        let is_its = |thread: &&Value| thread["tid"] == self.finding["tid"];
        self.threads()
            .find(is_its)
            .map_or(0.0, |thread| number(&thread[key]))
    }

    fn says(&self, words: &str) -> bool {
        self.finding["text"].as_str().unwrap().contains(words)
    }

    /// The wakeups of its thread, or at most so many if it speaks of several.
    fn most(&self, key: &str) -> f64 {
        match self.says(" like it") || self.says(" other thread") {
            true => self.threads().map(|thread| number(&thread[key])).sum(),
            false => self.of_thread(key),
        }
    }

    /// Whether so many wakeups for its main reason fit the finding and the table of threads.
    fn has_own_wakeups(&self, count: Rounded) -> bool {
        let by_interrupt = [" on a timer", " on interrupts", " on DPCs"]
            .iter()
            .any(|words| self.says(words));
        let parts = Regex::new(r"sets off (\d+)|(\d+) are (?:for other|of threads)").unwrap();
        let parts = parts.captures_iter(self.finding["text"].as_str().unwrap());
        let told: f64 = parts
            .map(|found| found.extract::<1>().1[0].parse::<f64>().unwrap())
            .sum();
        let own = self.own("wakeups") - told;
        // Each of two parts goes without a word if it is one wakeup, or under a fiftieth.
        let least = if ["second", "all", "times", "once"]
            .iter()
            .any(|word| self.says(&format!("{word} for other")))
        {
            0.0
        } else {
            own - 2.0 * (self.own("wakeups") / 50.0).max(1.0)
        };
        count.is_within(
            least,
            own.min(self.most(if by_interrupt {
                "by_interrupt"
            } else {
                "idle_wakeups"
            })),
        )
    }
}

/// A number as it is printed, in seconds if it has a unit, and by how much it may have been rounded.
#[derive(Clone, Copy)]
struct Rounded {
    value: f64,
    slack: f64,
}

impl Rounded {
    fn of(text: &str) -> Self {
        let (digits, unit) = text.split_once(' ').unwrap_or((text, "s"));
        let units = [("s", 1.0), ("ms", 1e-3), ("µs", 1e-6), ("ns", 1e-9)];
        let scale = units.iter().find(|(name, _)| *name == unit).unwrap().1;
        let decimals = digits
            .split_once('.')
            .map_or(0, |(_, decimals)| decimals.len());
        Self {
            value: digits.replace(',', "").parse::<f64>().unwrap() * scale,
            slack: 0.501 * scale / 10_f64.powi(decimals as i32),
        }
    }

    fn times(self, factor: f64) -> Self {
        Self {
            value: self.value * factor,
            slack: self.slack * factor,
        }
    }

    fn is(self, exact: f64) -> bool {
        self.is_within(exact, exact)
    }

    fn is_within(self, least: f64, most: f64) -> bool {
        self.value + self.slack >= least && self.value - self.slack <= most
    }
}

/// `#` is a number, and `@` a time. Each claim takes its words from the sentence, in this order.
type Claim = (&'static str, fn(&Subject<'_>, &[Rounded]) -> bool);

const CLAIMS: &[Claim] = &[
    ("under @ of CPU", |it, said| {
        it.own("cpu_ms_per_s") / 1e3 < said[0].value
    }),
    ("@ of CPU", |it, said| {
        said[0].is(it.own("cpu_ms_per_s") / 1e3)
    }),
    ("[Ff]rom @ to @", |it, said| {
        said[0].is(it.timing("start_s")) && said[1].is(it.timing("end_s"))
    }),
    ("At @", |it, said| said[0].is(it.timing("start_s"))),
    ("stalls for @ at @", |it, said| {
        said[0].is(it.timing("end_s") - it.timing("start_s")) && said[1].is(it.timing("start_s"))
    }),
    ("after @ and @ in turn", |it, said| {
        Rounded {
            value: said[0].value + said[1].value,
            slack: said[0].slack + said[1].slack,
        }
        .is(it.own("period_ms") / 1e3)
    }),
    ("Of the # wakeups that it explains", |it, said| {
        said[0].value == it.own("wakeups")
    }),
    (
        "# are (?:for other reasons|of threads that it sets off)",
        |it, said| said[0].is_within(2.0, it.own("wakeups") / 4.0),
    ),
    ("every @", |it, said| said[0].is(it.own("period_ms") / 1e3)),
    ("for @ in all", |it, said| {
        said[0].is_within(0.0, it.seconds() / 10.0)
    }),
    ("(?:it runs|runs for) @", |it, said| {
        said[0].is(it.of_thread("avg_run_us") / 1e6)
    }),
    ("over @ for a CPU once woken.*up to @", |it, said| {
        said[0].value <= said[1].value && said[1].is(it.of_thread("max_ready_us") / 1e6)
    }),
    ("# times in one burst", |it, said| {
        said[0].is_within(0.8 * it.of_thread("idle_wakeups"), it.most("idle_wakeups"))
    }),
    ("in the last @", |it, said| {
        said[0].is_within(0.0, it.seconds() / 4.0)
            && it.timing("end_s") >= it.seconds() - said[0].value
    }),
    ("in the first @", |it, said| {
        said[0].is_within(0.0, it.seconds() / 4.0) && it.timing("start_s") <= said[0].value
    }),
    ("of @, starting after @", |it, said| {
        said[1].is_within(it.timing("start_s") - said[0].value, it.timing("end_s"))
    }),
    ("sets off #  ", |it, said| {
        said[0].value == it.own("wakeups")
    }),
    ("sets off # more", |it, said| {
        said[0].is_within(it.own("wakeups") / 4.0, it.own("wakeups"))
    }),
    ("about # times a second for other", |it, said| {
        said[0]
            .times(it.seconds())
            .is_within(it.own("wakeups") / 10.0, it.most("idle_wakeups"))
    }),
    ("# times (?:in all )?for other", |it, said| {
        said[0].is_within(1.0, it.own("wakeups").min(it.most("idle_wakeups")))
    }),
    ("# of # times", |it, said| {
        said[0].value < said[1].value && said[1].is_within(1.0, it.most("idle_wakeups"))
    }),
    ("(?:wakes|CPU) about # times a second", |it, said| {
        it.has_own_wakeups(said[0].times(it.seconds()))
    }),
    ("(?:wakes|CPU) # times", |it, said| {
        it.has_own_wakeups(said[0])
    }),
    ("(?:together with|like) # (?:other )?thread", |it, said| {
        said[0].value < it.threads().count() as f64
    }),
    (
        "as # short-lived \\w+, which cause # wakeups",
        |it, said| said[0].value <= it.threads().count() as f64 && said[1].is(it.own("wakeups")),
    ),
    ("starts them about # times a second", |it, said| {
        said[0]
            .times(it.seconds())
            .is_within(1.0, it.threads().count() as f64)
    }),
    ("starts them # times", |it, said| {
        said[0].is_within(1.0, it.threads().count() as f64)
    }),
    // The JSON has no figure for these, so only their bounds are known.
    ("#% of the # runs", |it, said| {
        said[0].is_within(1.0, 100.0) && said[1].is_within(1.0, it.most("context_switches"))
    }),
    ("going by # dumps", |it, said| {
        said[0].is_within(2.0, it.most("context_switches"))
    }),
];

/// The sentence without the names in it, which may hold digits.
fn without_names(finding: &Value) -> String {
    let mut text = finding["text"].as_str().unwrap().to_owned();
    for name in [
        &finding["source"],
        &finding["function"],
        &finding["code"]["function"],
    ] {
        text = name
            .as_str()
            .map_or(text.clone(), |name| text.replace(name, "NAME"));
    }
    let subject = r"^.*?( wakes|, together|, like| is preempted| runs as| stalls| often waits)";
    let others =
        r"wakeups?: .* → .*?(\. [A-Z])|\. [^,]*?( starts them)|(?:went to|until|woken by) .*(\.$)";
    Regex::new(&format!("{subject}|{others}"))
        .unwrap()
        .replace_all(&text, " $1$2$3$4")
        .into_owned()
}

/// Returns how many numbers were checked.
fn check_findings(summary: &Value, claims: &[Regex], trace: &str) -> usize {
    let mut checked = 0;
    for finding in summary["findings"].as_array().unwrap() {
        let subject = Subject { summary, finding };
        let mut rest = without_names(finding);
        for (pattern, (words, holds)) in claims.iter().zip(CLAIMS) {
            let check = |found: &Captures<'_>| {
                let said: Vec<_> = found
                    .iter()
                    .skip(1)
                    .map(|number| Rounded::of(number.unwrap().as_str()))
                    .collect();
                assert!(
                    holds(&subject, &said),
                    "`{words}` is wrong in {trace}: {finding:#}"
                );
                checked += said.len();
                ""
            };
            rest = pattern.replace_all(&rest, check).into_owned();
        }
        assert!(
            !rest.contains(char::is_numeric),
            "nothing checks `{rest}` in {trace}: {finding:#}"
        );
    }
    checked
}

fn check_folders(folders: &[String]) -> usize {
    let number = r"\d[\d,]*(?:\.\d+)?";
    let pattern = |words: &str| {
        words
            .replace('#', &format!("({number})"))
            .replace('@', &format!(r"({number} [mµn]?s)\b"))
    };
    let claims: Vec<_> = CLAIMS
        .iter()
        .map(|(words, _)| Regex::new(&pattern(words)).unwrap())
        .collect();
    let files = folders
        .iter()
        .flat_map(|folder| std::fs::read_dir(folder).unwrap());
    let check = |file: std::io::Result<std::fs::DirEntry>| {
        let trace = file.unwrap().path().display().to_string();
        let output = wakegraph(&["summary", "--json", "--symbolize=none", &trace])
            .output()
            .unwrap();
        // The folders hold sources and sampled profiles too.
        serde_json::from_slice(&output.stdout)
            .map_or(0, |summary| check_findings(&summary, &claims, &trace))
    };
    files.map(check).sum()
}

#[test]
fn the_numbers_in_every_fixtures_findings_agree_with_its_json() {
    assert!(check_folders(&["linux", "windows", "cases/traces"].map(fixture)) > 200);
}

#[test]
#[ignore = "needs the corpus"]
fn the_numbers_in_the_corpus_findings_agree_with_its_json() {
    assert!(check_folders(&["traces/linux", "traces/windows", "traces/ftrace"].map(corpus)) > 300);
}
