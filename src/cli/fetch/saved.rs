//! Keeps a fetched profile where pprof would.

use std::fs::{self, File};
use std::io::{self, Read, Seek};
use std::path::PathBuf;

use super::address::ProfileUrl;
use crate::util::scratch;
use crate::util::scratch::UnfinishedFile;
use crate::{Error, Result};

/// Returns the new file's path.
pub(super) fn save(
    url: &ProfileUrl,
    write: &mut dyn FnMut(&mut File) -> Result<()>,
) -> Result<PathBuf> {
    let named = std::env::var_os("PPROF_TMPDIR")
        .filter(|folder| !folder.is_empty())
        .map(PathBuf::from);
    let mut folders = named
        .into_iter()
        .chain(std::env::home_dir().map(|home| home.join("pprof")));
    let usable = folders.find_map(|folder| {
        fs::create_dir_all(&folder).ok()?;
        Some((UnfinishedFile::new_in(&folder).ok()?, folder))
    });
    let (mut new, folder) = match usable {
        Some(usable) => usable,
        None => (
            UnfinishedFile::new_in(&std::env::temp_dir()).map_err(scratch::explain)?,
            std::env::temp_dir(),
        ),
    };
    write(&mut new.file)?;

    let mut magic = [0; 2];
    new.file.rewind()?;
    let is_gzipped = new.file.read_exact(&mut magic).is_ok() && magic == *b"\x1f\x8b";
    let extension = if is_gzipped { "pb.gz" } else { "prof" };
    let kind = url.path.rsplit('/').next().unwrap_or_default();
    let stem = format!("pprof.{}.{kind}", url.address())
        .replace(|letter: char| !letter.is_ascii_alphanumeric(), ".");
    for number in 1.. {
        let path = folder.join(format!("{stem}.{number:03}.{extension}"));
        // Making the file claims its name from the other fetches.
        match File::create_new(&path) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {}
            claimed => return Ok(claimed.and_then(|_| new.finish(&path)).map(|()| path)?),
        }
    }
    Err(Error::unavailable(format!(
        "{} has no free name for a profile",
        folder.display()
    )))
}
