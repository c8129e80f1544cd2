//! A report names its subject and what woke that, and gives nothing else away.

use std::io::Read;

use base64::Engine;
use regex::bytes::Regex;
use wakegraph::profile::{Label, Line, Mapping, NewSample, ProfileBuilder};
use wakegraph::trace::{Feed, Flow, StackId, Switch, ThreadId, WokenBy};
use wakegraph::{
    Frames, GraphKind, Input, QueryOptions, Reader, Report, Side, TableFormat, Weight,
};

use crate::support::random::Random;
use crate::support::{fixture, succeed, wakegraph};

const KERNEL_START: u64 = 0xffff_ffff_9a20_0000;

/// The bytes, and after them all that is packed in them.
fn unpacked(bytes: &[u8]) -> Vec<u8> {
    let mut all = bytes.to_vec();
    if bytes.starts_with(&[0x1f, 0x8b]) {
        flate2::read::GzDecoder::new(bytes)
            .read_to_end(&mut all)
            .unwrap();
    }
    for found in Regex::new("base64,([A-Za-z0-9+/=]+)")
        .unwrap()
        .captures_iter(bytes)
    {
        all.extend(unpacked(
            &base64::engine::general_purpose::STANDARD
                .decode(&found[1])
                .unwrap(),
        ));
    }
    all
}

/// The first match, with some of the text around it.
fn find(pattern: &str, bytes: &[u8]) -> Option<String> {
    let found = Regex::new(pattern).unwrap().find(bytes)?;
    let around = found.start().saturating_sub(60)..bytes.len().min(found.end() + 60);
    Some(String::from_utf8_lossy(&bytes[around]).into_owned())
}

fn every_report() -> Vec<Report> {
    use Report::*;
    let formats = [TableFormat::Text, TableFormat::Json, TableFormat::Tsv];
    let tables = [Summary, Chains, Processes, Exits, Waits]
        .into_iter()
        .flat_map(|table| formats.map(table));
    let others = [
        Top,
        Tree,
        Peek(".".into()),
        Traces,
        Tags,
        Comments,
        Raw,
        CallTree,
        List(".".into()),
        Disasm(".".into()),
        Dot,
        Svg,
        FlameGraph,
        Callgrind,
        Pprof,
        Firefox,
        Folded,
        Html,
        TopProto,
    ];
    tables.chain(others).collect()
}

/// All that a report writes and warns of, unpacked. A refusal is output too.
fn output(input: &Input, options: &QueryOptions, report: &Report) -> Vec<u8> {
    let mut query = input.query(options).unwrap();
    let mut bytes = Vec::new();
    let refusal = query
        .render(report, &mut bytes)
        .err()
        .map(|error| error.to_string());
    let messages = query.spelled_warnings().into_iter().chain(refusal);
    [unpacked(&bytes), messages.collect::<String>().into_bytes()].concat()
}

/// A thread, with a stack that has a name and one frame that has none.
struct Program {
    thread: ThreadId,
    stack: StackId,
    /// That of an interrupt which lands on it.
    interrupted: StackId,
}

fn program(feed: &mut Feed<'_>, pid: u32, name: &str) -> Program {
    feed.process(pid, name);
    feed.set_command_line(pid, &format!("{name} --password={name}_password"));
    let path = format!("/home/ann/{name}_folder/{name}_binary");
    let mut module = Mapping::new(&path);
    (module.start, module.limit) = (0x1000, 0x9000);
    let mut kernel = Mapping::new("[kernel.kallsyms]");
    (kernel.start, kernel.limit) = (KERNEL_START, u64::MAX);
    let (function, file) = (
        format!("py::{name}_function:/home/ann/a.py"),
        format!("/home/ann/{name}_file.c"),
    );
    let in_kernel = format!("{name}_driver_call");
    let frames = [
        feed.location_in(kernel, KERNEL_START + 0x500, &[Line::new("hrtimer_wakeup")]),
        feed.location_in(
            kernel,
            KERNEL_START + 0x600,
            &[Line::new("asm_sysvec_apic_timer_interrupt")],
        ),
        feed.location_in(
            kernel,
            KERNEL_START + u64::from(pid),
            &[Line::new(&in_kernel)],
        ),
        feed.location_in(kernel, KERNEL_START + 0x2600_0123, &[]),
        feed.location_in(module, 0x2000, &[Line::new(&function).at(&file, 7)]),
        feed.location_in(module, 0x3000, &[]),
    ];
    Program {
        thread: feed.thread(pid, pid, &format!("{name}_thread")),
        stack: feed.stack(&frames[2..]).unwrap(),
        interrupted: feed.stack(&frames).unwrap(),
    }
}

/// `subject` is woken by timers and by `friend`. `stranger` does all else that one program can do to
/// another: it preempts them, keeps their CPU, is interrupted for them, and is woken by them.
fn made_trace(seed: u64) -> Input {
    const MS: u64 = 1_000_000;
    let mut random = Random(seed);
    let source = |feed: &mut Feed<'_>| {
        let [subject, friend, stranger] =
            [(4001, "subject"), (4002, "friend"), (987_654, "stranger")]
                .map(|(pid, name)| program(feed, pid, name));
        let mut now_ns = 0;
        let mut later = |random: &mut Random| {
            now_ns += if random.below(20) == 0 {
                150 * MS
            } else {
                2 * MS
            };
            now_ns
        };
        let switch = |from: Option<&Program>, to: Option<&Program>| {
            let switch = Switch::new(from.map(|it| it.thread), to.map(|it| it.thread));
            switch.stopping_at(from.map(|it| it.stack).unwrap_or_default())
        };
        for _ in 0..60 {
            let is_by_friend = random.below(2) == 0;
            let first = if is_by_friend { &friend } else { &subject };
            let is_busy = random.below(2) == 0;
            if is_busy {
                feed.ready(
                    later(&mut random),
                    0,
                    stranger.thread,
                    WokenBy::Interrupt,
                    subject.interrupted,
                )?;
                feed.switch(later(&mut random), 0, switch(None, Some(&stranger)))?;
                feed.cpu_sample(later(&mut random), 0, stranger.thread, stranger.stack)?;
            }
            feed.ready(
                later(&mut random),
                0,
                first.thread,
                WokenBy::Interrupt,
                stranger.interrupted,
            )?;
            feed.switch(
                later(&mut random),
                0,
                switch(is_busy.then_some(&stranger), Some(first)),
            )?;
            if is_by_friend {
                feed.ready(
                    later(&mut random),
                    0,
                    subject.thread,
                    WokenBy::Running,
                    friend.stack,
                )?;
                feed.switch(later(&mut random), 0, switch(Some(&friend), None))?;
                feed.switch(later(&mut random), 0, switch(None, Some(&subject)))?;
            }
            feed.cpu_sample(later(&mut random), 0, subject.thread, subject.stack)?;
            if random.below(2) == 0 {
                feed.ready(
                    later(&mut random),
                    0,
                    stranger.thread,
                    WokenBy::Running,
                    subject.stack,
                )?;
                feed.switch(
                    later(&mut random),
                    0,
                    switch(Some(&subject), Some(&stranger)).preempted(),
                )?;
                feed.switch(
                    later(&mut random),
                    0,
                    switch(Some(&stranger), Some(&subject)),
                )?;
            }
            let stop = switch(Some(&subject), None);
            feed.switch(
                later(&mut random),
                0,
                if random.below(4) == 0 {
                    stop.blocked()
                } else {
                    stop
                },
            )?;
        }
        Ok(Flow::End)
    };
    Reader::default()
        .read_source("made", source)
        .unwrap()
        .finish()
        .unwrap()
}

fn random_options(random: &mut Random) -> QueryOptions {
    use Weight::*;
    let mut options = QueryOptions::default();
    options.trace.processes = vec!["subject".into()];
    options.trace.all_wakeups = random.below(2) == 0;
    options.trace.all_waits = random.below(2) == 0;
    options.trace.side =
        [None, Some(Side::Waker), Some(Side::Both), Some(Side::Ran)][random.below(4)];
    options.trace.weight =
        [None, Some(Preempted), Some(Blocked), Some(Ready), Some(Cpu)][random.below(5)];
    options.trace.frames = [None, Some(Frames::All)][random.below(2)];
    options.trace.ids = [None, Some(wakegraph::Ids::Thread)][random.below(2)];
    options.trace.graph = [GraphKind::Calls, GraphKind::Calls, GraphKind::Threads][random.below(3)];
    options.html.command_lines = true;
    options.html.source = Some(".".into());
    options
}

#[test]
fn no_output_has_a_strangers_name_thread_frame_or_path() {
    for seed in 0..6 {
        let input = made_trace(seed);
        let mut random = Random(seed);
        for report in every_report() {
            let options = random_options(&mut random);
            let leak = find("stranger|987654", &output(&input, &options, &report));
            assert_eq!(leak, None, "{seed} {report:?} {:?}", options.trace);
        }
    }
}

#[test]
fn a_waker_is_named_and_a_thread_that_only_preempts_is_another_program() {
    let input = made_trace(1);
    let mut options = QueryOptions::default();
    assert!(
        find(
            "stranger_function",
            &output(&input, &options, &Report::Html)
        )
        .is_some()
    );

    options.trace.processes = vec!["subject".into()];
    let page = output(&input, &options, &Report::Html);
    for wanted in [
        "friend_function",
        "another program",
        "Programs named</dt><dd>friend, subject<",
    ] {
        assert!(find(wanted, &page).is_some(), "{wanted}");
    }
    options.trace.weight = Some(Weight::Preempted);
    options.trace.side = Some(Side::Waker);
    assert!(output(&input, &options, &Report::Folded).starts_with(b"another program "));
}

#[test]
fn pages_and_pictures_have_no_home_folder() {
    let input = made_trace(2);
    let mut options = QueryOptions::default();
    options.profile.granularity = wakegraph::Granularity::Lines;
    options.profile.focus = Some("/home/ann/".into());
    options.html.source = Some(".".into());
    for report in [Report::Html, Report::Dot, Report::Svg, Report::FlameGraph] {
        let written = output(&input, &options, &report);
        let without_warnings = &written[..written
            .windows(6)
            .rposition(|it| it == b"no sym")
            .unwrap_or(written.len())];
        assert_eq!(find("/home/|ann\\b", without_warnings), None, "{report:?}");
        assert!(find("subject_function", &written).is_some(), "{report:?}");
    }
    assert!(
        find(
            "/home/ann/subject_file.c",
            &output(&input, &options, &Report::Callgrind)
        )
        .is_some()
    );
}

#[test]
fn no_output_tells_where_the_kernel_was_loaded() {
    // In hex, in decimal, as pprof packs it, and as the far offset of a module.
    const ADDRESS: &str = r"(?i)ffff9a2|ffffc08|1844674407|(?-u:\xf9\xff\xff\xff\xff\x01)|26000123";
    let trace = made_trace(3);
    let mut options = QueryOptions::default();
    options.trace.frames = Some(Frames::All);
    options.profile.granularity = wakegraph::Granularity::Addresses;
    for report in every_report() {
        assert_eq!(
            find(ADDRESS, &output(&trace, &options, &report)),
            None,
            "{report:?}"
        );
    }
    assert!(
        find(
            r"\[kernel\]\+0x123",
            &output(&trace, &options, &Report::Traces)
        )
        .is_some()
    );

    let mut builder = ProfileBuilder::new("samples", "count");
    let mut kernel = Mapping::new("[kernel.kallsyms]_text");
    (kernel.start, kernel.offset, kernel.limit) = (KERNEL_START, KERNEL_START, u64::MAX);
    let stack = [
        builder.location_in(kernel, KERNEL_START + 0x500, &[]),
        builder.location(&[Line::new("0xffffffff9a200600")]),
    ];
    builder.add(NewSample::new(&stack, &[1])).unwrap();
    let profile = Reader::default()
        .add_profile("made", builder.build())
        .finish()
        .unwrap();
    assert!(find(ADDRESS, &output(&profile, &options, &Report::Raw)).is_some());
    for report in [
        Report::Pprof,
        Report::Html,
        Report::Callgrind,
        Report::Firefox,
        Report::Folded,
        Report::Dot,
    ] {
        assert_eq!(
            find(ADDRESS, &output(&profile, &options, &report)),
            None,
            "{report:?}"
        );
    }
}

#[test]
fn what_a_filter_removes_from_a_profile_is_in_no_export() {
    for seed in 0..8 {
        let mut random = Random(seed);
        let mut builder = ProfileBuilder::new("samples", "count");
        let main = builder.location_in(Mapping::new("/opt/app"), 1, &[Line::new("main")]);
        for index in 0..20 {
            let kind = ["kept", "secret"][if index < 2 { index } else { random.below(2) }];
            let [function, file, module, value] = ["call", "file", "library", "value"]
                .map(|part| format!("{kind}_{part}_{}", random.below(4)));
            let leaf = builder.location_in(
                Mapping::new(&module),
                2,
                &[Line::new(&function).at(&file, 3)],
            );
            let key = format!("{kind}_key");
            let labels = [Label::text(&key, &value), Label::text("route", &value)];
            builder
                .add(NewSample::new(&[leaf, main], &[5]).labels(&labels))
                .unwrap();
        }
        let input = Reader::default()
            .add_profile("made", builder.build())
            .finish()
            .unwrap();
        let mut options = QueryOptions::default();
        match seed % 4 {
            0 => options.profile.focus = Some("kept".into()),
            1 => options.profile.ignore = Some("^sec".into()),
            2 => options.profile.tag_focus = Some("kept".into()),
            _ => options.profile.tag_ignore = Some("route=^sec".into()),
        }
        options.profile.tag_root = ["route".to_owned()][..seed as usize / 4].into();
        for report in [
            Report::Pprof,
            Report::Html,
            Report::TopProto,
            Report::Callgrind,
            Report::Firefox,
            Report::Folded,
            Report::Svg,
            Report::FlameGraph,
        ] {
            let written = output(&input, &options, &report);
            assert_eq!(find("secret", &written), None, "{seed} {report:?}");
            assert!(find("kept_call", &written).is_some(), "{seed} {report:?}");
        }
    }
}

#[test]
fn reports_on_redis_do_not_name_the_browser_beside_it() {
    for trace in [
        "linux/desktop.perf.data.gz",
        "linux/desktop.perf-script.txt.gz",
    ]
    .map(fixture)
    {
        for report in [
            "html",
            "dot",
            "svg",
            "callgrind",
            "pprof",
            "firefox",
            "waits",
            "raw",
        ] {
            let written = succeed(&mut wakegraph(&[report, &trace, "-p", "redis-server"]));
            let all = [unpacked(&written.stdout), written.stderr].concat();
            assert_eq!(
                find("(?i)chromium|Compositor", &all),
                None,
                "{report} {trace}"
            );
        }
    }
}
