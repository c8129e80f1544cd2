//! The input as google/IdleWakeups presents it.

use super::options::QueryOptions;
use super::state::Query;
use crate::input::Input;
use crate::messages::{Result, WarningKind};
use crate::profile::Profile;
use crate::render::report::ReportKind;
use crate::wakeups::{self, Shape, Spelling, SymbolNeeds, Weight};

impl Query {
    /// There, a filter or a window that leaves nothing is no error, and gives an empty profile.
    /// `advice` follows the warning about such a filter.
    pub(crate) fn lenient(input: &Input, options: &QueryOptions, advice: &str) -> Result<Self> {
        let mut query = Self::new(input, options)?;
        let (scope, _) = query.scopes()?;
        let missed_window = wakeups::missed_window(scope);
        for filter in scope.selection.unmatched.clone() {
            query.warnings.add(
                WarningKind::NoMatch,
                format!("The trace has no {filter}. {advice}"),
            );
        }
        if let Some(cause) = missed_window {
            query
                .warnings
                .add(WarningKind::Empty, format!("Nothing was counted: {cause}."));
        }
        Ok(query)
    }

    /// The six-type profile, with its pseudo-frames spelled this way.
    pub(crate) fn export_as(&mut self, spelling: Spelling) -> Result<Profile> {
        self.prepare(SymbolNeeds::Stacks(Weight::Wakeups))?;
        let mut profile = self.profile(Shape {
            spelling,
            ..self.shape(ReportKind::Export)
        })?;
        self.add_warnings_to(&mut profile, false);
        Ok(profile)
    }
}
