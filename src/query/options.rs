//! What a query can choose.

use crate::messages::Wording;
use crate::profile::ProfileOptions;
use crate::render::HtmlOptions;
use crate::wakeups::TraceOptions;

/// Which part of an input counts, and how it is shown. Start from the default and set fields.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct QueryOptions {
    /// Which wakeups of a trace count, and how reports show them.
    pub trace: TraceOptions,
    /// The filters, pruning and units that pprof also has.
    pub profile: ProfileOptions,
    /// What pictures, pages and Markdown say that they are of. By default the inputs' names.
    pub title: Option<String>,
    /// What an HTML report holds beyond the default.
    pub html: HtmlOptions,
    /// How reports spell the options and reports that they mention.
    pub wording: Wording,
}
