//! Writes a gzipped pprof profile.

use std::io::{BufWriter, Write};

use flate2::Compression;
use flate2::write::GzEncoder;

use super::renderer::Renderer;
use crate::Result;
use crate::profile::{Profile, View};

/// A gzipped pprof profile, with every sample type.
#[derive(Clone, Copy, Debug, Default)]
pub struct Pprof;

impl Renderer for Pprof {
    fn render(&self, view: &View, out: &mut dyn Write) -> Result<()> {
        self.render(&view.export()?, out)
    }
}

impl Renderer<Profile> for Pprof {
    fn render(&self, profile: &Profile, out: &mut dyn Write) -> Result<()> {
        let mut gzip =
            BufWriter::with_capacity(1 << 16, GzEncoder::new(out, Compression::default()));
        profile.write_pprof(&mut gzip)?;
        gzip.into_inner()
            .map_err(|error| error.into_error())?
            .finish()?;
        Ok(())
    }
}
