//! Writes a gzipped pprof profile.

use std::io::{BufWriter, Write};

use flate2::Compression;
use flate2::write::GzEncoder;

use crate::Result;
use crate::profile::{View, pprof};

pub(crate) fn write(view: &View, out: &mut dyn Write) -> Result<()> {
    let mut gzip = BufWriter::with_capacity(1 << 16, GzEncoder::new(out, Compression::default()));
    pprof::encode(&view.profile, |value| view.format.divided(value), &mut gzip)?;
    gzip.into_inner()
        .map_err(|error| error.into_error())?
        .finish()?;
    Ok(())
}
