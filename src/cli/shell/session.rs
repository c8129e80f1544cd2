//! An input that is open at the prompt, and what each line does to it.

use std::path::PathBuf;

use super::commands::{self, COMMANDS, ReportRequest};
use super::editor::ShellWords;
use super::options;
use crate::cli::job::Job;
use crate::cli::messages::{note, warn};
use crate::cli::output::deliver;
use crate::cli::output_format::OutputFormat;
use crate::profile::View;
use crate::util::text::Terminal;
use crate::{Error, Input, Report, Result};

const HELP: &str = "\
After a command: a number of rows, -cum, RE to focus on, -RE to ignore, >FILE to write to.
  NAME=VALUE   sets an option; `wakegraph help top` explains each
  o            lists the options
  :            clears focus, ignore, hide, tagfocus and tagignore
  q            quits";

pub(super) enum Next {
    GoOn,
    Quit,
}

pub(super) struct ShellSession {
    job: Job,
    input: Input,
    /// The input as it was opened. `None` for a trace that has no stacks to show.
    view: Option<View>,
    /// Each is given once.
    warned: Vec<String>,
}

impl ShellSession {
    pub fn open(mut job: Job) -> Result<Self> {
        if job.inputs.iter().chain(&job.base).any(|input| input == "-") {
            return Err(Error::invalid_option(
                "the prompt reads its commands from standard input, so give the profile as a file"
                    .to_owned(),
            ));
        }
        let input = job.read(&crate::Report::Top)?;
        let mut query = input.query(&job.options)?;
        let view = query.view().ok();
        for line in view.iter().flat_map(|view| view.description(view.format())) {
            if !line.starts_with("Warning: ") {
                note(&line);
            }
        }
        note("Entering interactive mode (type \"help\" for commands, \"o\" for options)");
        job.options.profile.compact_labels = true;
        let mut session = Self {
            job,
            input,
            view,
            warned: Vec::new(),
        };
        session.warn(query.spelled_warnings());
        Ok(session)
    }

    pub fn words(&self) -> ShellWords {
        let frames = self.view.iter().flat_map(|view| view.frames().iter());
        let mut functions: Vec<_> = frames
            .map(|frame| Terminal(frame.function()).to_string())
            .collect();
        functions.sort();
        functions.dedup();
        let first = COMMANDS
            .iter()
            .map(|&(name, _)| name)
            .chain(options::names())
            .chain(["help", "quit"]);
        ShellWords {
            first: first.map(str::to_owned).collect(),
            functions,
        }
    }

    pub fn obey(&mut self, line: &str) -> Result<Next> {
        let line = line.trim();
        let sample_types = self.sample_types();
        let is_type = |name: &&str| sample_types.iter().any(|known| known == name);
        let assignments = match (
            line.strip_prefix("total_").filter(is_type),
            line.strip_prefix("mean_").filter(is_type),
        ) {
            (Some(name), _) => format!("mean=0\nsample_index={name}"),
            (_, Some(name)) => format!("mean=1\nsample_index={name}"),
            _ if is_type(&line) => format!("sample_index={line}"),
            _ if line == ":" => "focus=\nignore=\nhide=\ntagfocus=\ntagignore=".to_owned(),
            _ => line.to_owned(),
        };
        let before = self.job.options.clone();
        let assigned: Result<Vec<_>> = assignments
            .lines()
            .map(|line| options::assign(&mut self.job, line, &sample_types))
            .collect();
        if assigned?.iter().all(|&is_assigned| is_assigned) {
            return self
                .check_options(&before)
                .inspect_err(|_| self.job.options = before.clone())
                .map(|()| Next::GoOn);
        }
        let words: Vec<_> = line.split_whitespace().collect();
        match words[..] {
            ["exit" | "quit" | "q", ..] => return Ok(Next::Quit),
            ["o" | "options", ..] => {
                let shown = self
                    .view
                    .as_ref()
                    .map_or("", |view| view.sample_type().name);
                note(&options::list(
                    &self.job,
                    &sample_types,
                    shown,
                    self.input.trace().is_some(),
                ));
            }
            ["help", ref topics @ ..] => {
                let commands = COMMANDS
                    .iter()
                    .filter(|(name, _)| topics.is_empty() || topics.contains(name));
                commands.for_each(|(name, help)| note(&format!("  {name:<13}{help}")));
                note(HELP);
            }
            _ => self.write(commands::parse(
                &words,
                self.job.options.clone(),
                self.job.output.clone(),
            )?)?,
        }
        Ok(Next::GoOn)
    }

    fn sample_types(&self) -> Vec<String> {
        let types = self
            .view
            .iter()
            .flat_map(|view| view.profile().sample_types());
        types.map(|kind| kind.name.to_owned()).collect()
    }

    /// A sample type that the input lacks is refused at once, and not by each later report.
    fn check_options(&self, before: &crate::QueryOptions) -> Result<()> {
        if self.job.options.profile.sample_index != before.profile.sample_index {
            self.input.query(&self.job.options)?.view()?;
        }
        Ok(())
    }

    fn write(&mut self, request: ReportRequest) -> Result<()> {
        let ReportRequest {
            form,
            options,
            mut output,
        } = request;
        let (form, misfit) = form.fitted_to(output.output.as_deref());
        if output.output.is_none()
            && !output.open
            && (form.is_document() || form.report == Report::Callgrind)
        {
            output.output = Some(unused_name(&form));
        }
        if let Some(path) = &output.output {
            self.job.check_output(path)?;
            note(&format!("Generating report in {}", path.display()));
        }
        let input = self
            .input
            .with_symbolizer(self.input.symbolizer().with_sources_of(&self.job.symbols));
        let mut query = input.query(&options)?;
        let result = deliver(&form, &output, &mut |out| form.write(&mut query, out));
        self.warn(query.spelled_warnings().into_iter().chain(misfit).collect());
        result
    }

    fn warn(&mut self, mut warnings: Vec<String>) {
        warnings.retain(|warning| !self.warned.contains(warning) && !self.job.output.quiet);
        warn(&warnings);
        self.warned.extend(warnings);
    }
}

/// `profile001.svg` or the next that is free, as in pprof.
fn unused_name(form: &OutputFormat) -> PathBuf {
    let mut names =
        (1_u32..).map(|number| PathBuf::from(format!("profile{number:03}.{}", form.extension())));
    names.find(|name| !name.exists()).unwrap_or_default()
}
