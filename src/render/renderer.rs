//! The trait that every output format implements.

use std::io::Write;

use crate::Result;
use crate::profile::View;

/// Writes one kind of data in one format. The data is a [`View`] unless it says otherwise.
pub trait Renderer<Data: ?Sized = View> {
    /// Writes the report. A renderer may make many small writes, so give it a buffered writer.
    ///
    /// # Errors
    ///
    /// If the data cannot be shown in this format, or `out` fails.
    fn render(&self, data: &Data, out: &mut dyn Write) -> Result<()>;
}
