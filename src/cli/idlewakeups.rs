//! The `idlewakeups` command: the flags and defaults of google/IdleWakeups.

use std::ffi::OsString;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::Instant;

use clap::{ArgAction, Args};
use regex::RegexBuilder;

use super::job::Job;
use super::messages;
use super::symbol_args::SymbolArgs;
use super::trace_args::parse_seconds;
use crate::query::Query;
use crate::render::{IdleWakeupsTable, Pprof, Renderer};
use crate::util::text::{Terminal, file_name};
use crate::wakeups::{Ids, Spelling, Summary};
use crate::{Error, Report, Result};

#[derive(Debug, Args)]
#[command(rename_all = "camelCase", version)]
pub(super) struct IdleWakeupsArgs {
    /// The trace
    #[arg(value_name = "ETL_FILE")]
    trace: PathBuf,
    /// Where the gzipped pprof profile goes
    #[arg(short, long, value_name = "FILE", default_value = "profile.pb.gz")]
    output_file_name: PathBuf,
    /// The processes to analyse, separated by commas; * is all of them
    #[arg(short, long, value_name = "NAMES", default_value = "chrome.exe")]
    process_filter: String,
    /// Keep inlined functions in the profile
    #[arg(long)]
    include_inlined_functions: bool,
    /// A regular expression to cut from source file names
    #[arg(long, value_name = "RE", default_value = "^c:/b/s/w/ir/cache/builder/")]
    strip_source_file_name_prefix: String,
    /// Start this long after the trace does
    #[arg(long, value_name = "SECONDS", value_parser = parse_seconds)]
    time_start: Option<f64>,
    /// Stop this long after the trace starts
    #[arg(long, value_name = "SECONDS", value_parser = parse_seconds)]
    time_end: Option<f64>,
    /// Show ids in process frames
    #[arg(long)]
    include_process_ids: bool,
    /// Show ids in process and thread frames
    #[arg(long)]
    include_process_and_thread_ids: bool,
    /// Put each waker's stack under the thread that it woke
    #[arg(long)]
    include_woken_thread_ids_for_wakers: bool,
    /// Show Chrome's process types in process frames
    #[arg(long, value_name = "BOOL", action = ArgAction::Set, ignore_case = true)]
    #[arg(value_parser = truth(), default_value = "true")]
    split_chrome_processes: bool,
    /// Print the summary
    #[arg(short = 's', long)]
    write_summary: bool,
    /// Look up function names
    #[arg(long, value_name = "BOOL", action = ArgAction::Set, ignore_case = true)]
    #[arg(value_parser = truth(), default_value = "true")]
    load_symbols: bool,
    /// Use the symbols that earlier runs downloaded, and ask no server
    #[arg(long)]
    load_from_sym_cache: bool,
    /// Write the profile
    #[arg(long, value_name = "BOOL", action = ArgAction::Set, ignore_case = true)]
    #[arg(value_parser = truth(), default_value = "true")]
    export_to_pprof: bool,
    /// A comment to add to the profile
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    pprof_comment: Option<String>,
    /// Print the names of the trace's processes, and do nothing else
    #[arg(long)]
    list_processes: bool,
    /// Separate the summary's columns by tabs
    #[arg(short, long)]
    tabbed: bool,
    /// Say what was written and how long it took
    #[arg(short, long)]
    verbose_output: bool,
    #[command(flatten, next_help_heading = "Symbols")]
    symbols: SymbolArgs,
}

fn truth() -> clap::builder::BoolishValueParser {
    clap::builder::BoolishValueParser::new()
}

/// Mends what Windows lets its users type: a flag with or without `True` or `False` after it, and
/// a bare `-p *`, which a Unix shell has replaced by the names in the current folder.
pub(super) fn normalize(mut arguments: Vec<OsString>, definition: &clap::Command) -> Vec<OsString> {
    let is_visible = |name: &OsString| !name.as_encoded_bytes().starts_with(b".");
    let mut files: Vec<_> = Path::new(".")
        .read_dir()
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| entry.file_name())
        .filter(is_visible)
        .collect();
    files.sort();
    if let Some(first) = arguments
        .iter()
        .position(|argument| argument == "-p" || argument == "--processFilter")
        .map(|flag| flag + 1)
        && let Some(expanded) = arguments.get(first..first + files.len().max(1))
        && expanded
            .iter()
            .all(|name| files.binary_search(name).is_ok())
    {
        arguments.splice(first..first + files.len(), ["*".into()]);
    }
    let mut normal = Vec::new();
    let mut arguments = arguments.into_iter().peekable();
    while let Some(argument) = arguments.next() {
        let is_it = |flag: &&clap::Arg| {
            flag.get_long()
                .is_some_and(|long| argument == *format!("--{long}"))
                || flag
                    .get_short()
                    .is_some_and(|short| argument == *format!("-{short}"))
        };
        let is_boolean = |flag: &&clap::Arg| {
            !flag.get_action().takes_values() || flag.get_default_values() == ["true"]
        };
        let Some(flag) = definition.get_arguments().filter(is_boolean).find(is_it) else {
            normal.push(argument);
            continue;
        };
        let stated = arguments.next_if(|next| {
            next.eq_ignore_ascii_case("true") || next.eq_ignore_ascii_case("false")
        });
        let is_on = stated.is_none_or(|stated| stated.eq_ignore_ascii_case("true"));
        if flag.get_action().takes_values() {
            normal.extend([argument, is_on.to_string().into()]);
        } else if is_on {
            normal.push(argument);
        }
    }
    normal
}

pub(super) fn run(args: IdleWakeupsArgs) -> Result<()> {
    let started = Instant::now();
    let source_prefix = RegexBuilder::new(&args.strip_source_file_name_prefix)
        .case_insensitive(true)
        .build();
    let source_prefix = source_prefix
        .map_err(|error| Error::invalid_option(format!("--stripSourceFileNamePrefix: {error}")))?;
    let mut job = Job::new(vec![args.trace.clone()]);
    job.symbols = args.symbols.into_options()?;
    job.symbols.disabled |= !args.load_symbols;
    job.symbols.offline |= args.load_from_sym_cache;
    job.output.output = Some(args.output_file_name.clone());
    let options = &mut job.options;
    options.profile.no_inlines = !args.include_inlined_functions;
    options.trace.from_s = args.time_start;
    options.trace.to_s = args.time_end;
    options.trace.ids = args
        .include_process_and_thread_ids
        .then_some(Ids::Thread)
        .or(args.include_process_ids.then_some(Ids::Process));
    if !args.list_processes {
        options.trace.processes = args
            .process_filter
            .split(',')
            .filter(|name| !name.trim().is_empty())
            .map(str::to_owned)
            .collect();
    }
    let input = job.read(&Report::Pprof)?;
    let advice = "Use -p * for all, or --listProcesses to see them.";
    let mut query = Query::lenient(&input, &job.options, advice)?;
    let trace = args.trace.to_string_lossy();
    let out = &mut io::stdout().lock();
    if args.list_processes {
        let processes = query.processes()?.processes.into_iter();
        let mut names: Vec<_> = processes.filter_map(|process| process.process).collect();
        names.sort();
        names.dedup();
        writeln!(
            out,
            "{} unique process names found in {}:\n",
            names.len(),
            Terminal(file_name(&trace))
        )?;
        return Ok(names
            .iter()
            .try_for_each(|name| writeln!(out, "{}", Terminal(name)))?);
    }
    let summary = query.summary_without_symbols()?;
    if args.export_to_pprof {
        let spelling = Spelling::IdleWakeups {
            splits_chrome: args.split_chrome_processes,
            marks_woken_thread: args.include_woken_thread_ids_for_wakers,
        };
        let mut comments = comments(&summary, file_name(&trace), &args.process_filter);
        comments.extend(args.pprof_comment.filter(|comment| !comment.is_empty()));
        let shorten = |file: &str| {
            source_prefix
                .replace(&file.replace('\\', "/"), "")
                .into_owned()
        };
        let profile = query
            .export_as(spelling)?
            .with_files_renamed(shorten)
            .with_comments_first(comments.iter().map(String::as_str))
            .filtered(&job.options.profile)?;
        super::destination::replace_file(&args.output_file_name, &mut |out| {
            Pprof.render(&profile, out)
        })?;
        if args.verbose_output {
            let bytes = args.output_file_name.metadata()?.len();
            messages::note(&format!(
                "Wrote {bytes} bytes to {}",
                args.output_file_name.display()
            ));
        }
    }
    messages::warn(&query.spelled_warnings());
    if args.write_summary {
        let table = IdleWakeupsTable {
            filter: args.process_filter,
            is_tabbed: args.tabbed,
        };
        table.render(&summary, out)?;
    }
    if args.verbose_output {
        messages::print_timings(started, input.stored_bytes());
    }
    Ok(())
}

fn comments(summary: &Summary, trace: &str, filter: &str) -> Vec<String> {
    let mut comments = vec![
        "Exported by wakegraph idlewakeups".to_owned(),
        format!("ETL file: {trace}"),
        format!("Duration (msec): {:.2}", summary.duration_s * 1e3),
        format!("Process filter: {filter}"),
        format!("Idle wakeups: {}", summary.idle_wakeups),
    ];
    comments.extend(
        summary
            .rate
            .map(|rate| format!("Idle wakeups/sec: {}", rate.round())),
    );
    comments.extend((summary.idle_wakeups == 0).then(|| "No samples exported".to_owned()));
    comments
}
