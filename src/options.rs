//! Everything that a caller can choose about an analysis.

use std::path::PathBuf;

use crate::profile::ProfileOptions;
use crate::render::HtmlOptions;
use crate::symbols::SymbolOptions;
use crate::wakeups::TraceOptions;

/// What to analyse and how to show it. Start from the default and set fields.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    /// Which wakeups of a trace count, and how reports show them.
    pub trace: TraceOptions,
    /// The filters, pruning and units that pprof also has.
    pub profile: ProfileOptions,
    /// Where to find symbols and source.
    pub symbols: SymbolOptions,
    /// What an HTML report holds beyond the default.
    pub html: HtmlOptions,
    /// Inputs to subtract, as from a cumulative profile taken earlier.
    pub base: Vec<PathBuf>,
    /// Inputs to compare with. Percentages are then of the base, and traces compare by rate.
    pub diff_base: Vec<PathBuf>,
}
