//! What a report is written as, which a flag or the output's extension can choose.

use std::io::{self, Write};
use std::path::Path;
use std::process::{Command, Stdio};

use crate::{Error, Query, Report, Result, TableFormat};

/// What Graphviz draws, by the extension that it also takes as a format.
pub(super) const IMAGES: [&str; 6] = ["png", "pdf", "gif", "ps", "jpg", "jpeg"];

/// The report that each extension stands for. The first of a report is the one that it is given.
const EXTENSIONS: [(&str, Report); 13] = [
    ("md", Report::Markdown),
    ("html", Report::Html),
    ("htm", Report::Html),
    ("svg", Report::Svg),
    ("dot", Report::Dot),
    ("gv", Report::Dot),
    ("callgrind", Report::Callgrind),
    ("pb", Report::Pprof),
    ("pprof", Report::Pprof),
    ("folded", Report::Folded),
    ("collapsed", Report::Folded),
    ("json", Report::Summary(TableFormat::Json)),
    ("tsv", Report::Summary(TableFormat::Tsv)),
];

#[derive(Clone, Debug)]
pub(super) struct OutputFormat {
    pub report: Report,
    /// The report is DOT, which Graphviz draws in this format.
    pub image: Option<&'static str>,
}

/// In lower case, and without a last `.gz`.
fn extension_of(path: &Path) -> Option<String> {
    let name = path.file_name()?.to_str()?.to_ascii_lowercase();
    Some(
        name.strip_suffix(".gz")
            .unwrap_or(&name)
            .rsplit_once('.')?
            .1
            .to_owned(),
    )
}

fn table_format(report: &mut Report) -> Option<&mut TableFormat> {
    match report {
        Report::Summary(format)
        | Report::Chains(format)
        | Report::Processes(format)
        | Report::Exits(format)
        | Report::Waits(format) => Some(format),
        _ => None,
    }
}

impl OutputFormat {
    pub fn of(report: &Report) -> Self {
        Self {
            report: report.clone(),
            image: None,
        }
    }

    /// `None` if Graphviz has no such format.
    pub fn image(format: &str) -> Option<Self> {
        let image = IMAGES.into_iter().find(|&image| image == format)?;
        Some(Self {
            report: Report::Dot,
            image: Some(image),
        })
    }

    /// What a file of this name would be expected to hold.
    pub fn named(path: &Path) -> Option<Self> {
        let extension = extension_of(path)?;
        let known = EXTENSIONS.iter().find(|(known, _)| *known == extension);
        known
            .map(|(_, report)| Self::of(report))
            .or_else(|| Self::image(&extension))
    }

    /// This report in the format that the output's name asks for, if it has that. If not, also a
    /// warning.
    pub fn fitted_to(mut self, output: Option<&Path>) -> (Self, Option<String>) {
        let Some((path, wanted)) = output.and_then(|path| Some((path, Self::named(path)?))) else {
            return (self, None);
        };
        let is_graph = |form: &Self| matches!(form.report, Report::Dot | Report::Svg);
        if is_graph(&self) && is_graph(&wanted) && self.image.is_none() {
            return (wanted, None);
        }
        if (&self.report, &wanted.report)
            == (&Report::Summary(TableFormat::Text), &Report::Markdown)
        {
            return (wanted, None);
        }
        if let (Some(own @ TableFormat::Text), Report::Summary(format)) =
            (table_format(&mut self.report), &wanted.report)
        {
            *own = *format;
        }
        let warning = (self.extension() != wanted.extension()).then(|| {
            let own = if self.extension() == "txt" {
                "text"
            } else {
                self.extension()
            };
            format!(
                "{} holds {own}, as this report has no other format",
                path.display()
            )
        });
        (self, warning)
    }

    pub fn extension(&self) -> &'static str {
        let mut report = self.report.clone();
        let like = match (table_format(&mut report).copied(), &self.report) {
            (Some(format), _) => Report::Summary(format),
            (_, Report::Firefox) => Report::Summary(TableFormat::Json),
            (_, Report::FlameGraph) => Report::Svg,
            (_, Report::Pprof | Report::TopProto) => return "pb.gz",
            _ => report,
        };
        let known = EXTENSIONS.iter().find(|(_, report)| *report == like);
        self.image
            .or(known.map(|&(extension, _)| extension))
            .unwrap_or("txt")
    }

    /// Pages, pictures and binary files are of no use on a terminal.
    pub fn is_document(&self) -> bool {
        self.image.is_some()
            || self.report == Report::Firefox
            || ["html", "svg", "pb.gz"].contains(&self.extension())
    }

    pub fn write(&self, query: &mut Query, out: &mut dyn Write) -> Result<()> {
        let Some(image) = self.image else {
            return query.render(&self.report, out);
        };
        let mut dot = Vec::new();
        query.render(&self.report, &mut dot)?;
        Ok(out.write_all(&draw(&dot, image)?)?)
    }
}

/// Has Graphviz draw a graph.
fn draw(dot: &[u8], format: &str) -> Result<Vec<u8>> {
    let mut command = Command::new("dot");
    command
        .arg(format!("-T{format}"))
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    let mut graphviz = command.spawn().map_err(|error| {
        let cause = if error.kind() == io::ErrorKind::NotFound { "is not on the PATH".to_owned() } else { format!("does not start ({error})") };
        Error::unavailable(format!(
            "a {format} picture is drawn by Graphviz, whose program `dot` {cause}. Install Graphviz, or \
             write an .svg, which needs nothing"
        ))
    })?;
    let input = graphviz.stdin.take();
    let output = std::thread::scope(|scope| {
        // If it stops reading, its exit status says why.
        scope.spawn(|| input.map(|mut input| input.write_all(dot)));
        graphviz.wait_with_output()
    })?;
    match output.status.success() {
        true => Ok(output.stdout),
        false => Err(Error::unavailable(format!(
            "Graphviz failed: {}",
            String::from_utf8_lossy(&output.stderr).trim()
        ))),
    }
}
