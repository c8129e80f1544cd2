//! Remembers from run to run which files a server does not have.

use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::PathBuf;
use std::time::Duration;

use super::search_path::caches;

/// As long as debuginfod's own client remembers.
const REMEMBERED_FOR: Duration = Duration::from_secs(600);

/// An empty file whose age is that of the miss. Its name is a hash, as a URL may hold a password.
pub(super) struct Miss(PathBuf);

impl Miss {
    pub fn of(url: &str, parts: &[&str]) -> Self {
        let mut hasher = DefaultHasher::new();
        (url, parts).hash(&mut hasher);
        Self(
            caches()
                .join("wakegraph")
                .join("misses")
                .join(format!("{:016x}", hasher.finish())),
        )
    }

    pub fn is_recent(&self) -> bool {
        let modified = fs::metadata(&self.0).and_then(|found| found.modified());
        modified.is_ok_and(|time| time.elapsed().is_ok_and(|age| age < REMEMBERED_FOR))
    }

    /// A cache that cannot be written only costs the request again.
    pub fn note(&self) {
        let _ = self.0.parent().map(fs::create_dir_all);
        let _ = fs::write(&self.0, "");
    }
}
