//! Opens inputs and writes reports on them.
use crate::error::{Result, invalid};
use crate::input::Opener;
use crate::options::Options;
use crate::profile::{BaseKind, Profile, View, combine, file_name};
use crate::render::{self, html::Page};
use crate::report::Report;
use crate::symbols::Symbolizer;
use crate::{graph, timings};
use std::io::Write;
use std::path::Path;

pub struct Analysis {
    options: Options,
    opener: Opener,
    inputs: Vec<Profile>,
    bases: Vec<Profile>,
    title: String,
}

impl Analysis {
    pub fn open(paths: &[impl AsRef<Path>], options: Options) -> Result<Self> {
        let mut opener = Opener {
            symbolizer: Symbolizer::new(&options.symbols, options.progress.clone())?,
            warnings: Default::default(),
            progress: options.progress.clone(),
            wants_symbols: true,
            unpacked: vec![],
            stored_bytes: 0,
        };
        let mut read = |path: &Path| opener.read(path, |_, _| Err(invalid!("not built yet")));
        let inputs = paths.iter().filter_map(|p| read(p.as_ref()).transpose()).collect::<Result<_>>()?;
        let bases =
            options.base.iter().chain(&options.diff_base).filter_map(|p| read(p).transpose()).collect::<Result<_>>()?;
        let title = file_name(&paths[0].as_ref().to_string_lossy()).to_owned();
        Ok(Self { options, opener, inputs, bases, title })
    }
    pub(crate) fn for_one_report(self) -> Self {
        self
    }
    pub fn has_wakeups(&self) -> bool {
        false
    }
    pub fn warnings(&self) -> &[String] {
        self.opener.warnings.as_slice()
    }
    pub(crate) fn input_bytes(&self) -> u64 {
        self.opener.stored_bytes
    }
    pub fn render(&mut self, report: &Report, out: &mut dyn Write) -> Result<()> {
        let Opener { symbolizer, warnings, .. } = &mut self.opener;
        for profile in self.inputs.iter_mut().chain(&mut self.bases) {
            symbolizer.symbolize_profile(profile, warnings);
        }
        let kind = if self.options.base.is_empty() { BaseKind::Diff } else { BaseKind::Subtract };
        let profile =
            combine(std::mem::take(&mut self.inputs), std::mem::take(&mut self.bases), kind, &self.options.profile)?;
        let _phase = timings::phase("render");
        if *report == Report::Html {
            let page =
                Page { title: self.title.clone(), facts: vec![("File", self.title.clone())], profile, trace: None };
            return render::html::write(page, &self.options.profile, &self.options.html, symbolizer, warnings, out);
        }
        let view = &View::new(profile, &self.options.profile, report, warnings)?;
        match report {
            Report::Top => render::text::top(view, out),
            Report::Tree => render::text::tree(view, out),
            Report::Peek(pattern) => render::text::peek(view, pattern, out),
            Report::Traces => render::text::traces(view, out),
            Report::Tags => render::text::tags(view, out),
            Report::Comments => render::text::comments(view, out),
            Report::Raw => render::text::raw(view, out),
            Report::CallTree => render::text::calltree(view, out),
            Report::List(pattern) => render::source::list(view, pattern, symbolizer, warnings, out),
            Report::Disasm(pattern) => render::source::disasm(view, pattern, symbolizer, warnings, out),
            Report::Dot => render::dot::write(&graph::draw(view)?, out),
            Report::Svg => render::svg::write(&graph::draw(view)?, out),
            Report::FlameGraph => render::flamegraph::write(view, out),
            Report::Callgrind => render::callgrind::write(view, out),
            Report::Pprof => render::pprof::write(view, out),
            Report::Firefox => render::firefox::write(view, out),
            Report::Folded => render::folded::write(view, out),
            _ => Err(invalid!("not built yet")),
        }
    }
}
