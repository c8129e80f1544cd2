//! The ways in which a server fails to give a file.

/// Each text reads on from the server's name.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum FetchError {
    /// With the status that it answered.
    NotFound(String),
    /// This file failed; the next may not.
    BadFile(String),
    /// Asking again would only waste time.
    Broken(String),
    /// The server made no progress for this long, and is not asked again either.
    #[cfg_attr(
        not(feature = "symbols"),
        expect(dead_code, reason = "nothing is downloaded")
    )]
    Stalled(std::time::Duration),
}

impl From<std::io::Error> for FetchError {
    fn from(cause: std::io::Error) -> Self {
        Self::Broken(format!(
            "has files that cannot be saved in its cache ({cause})"
        ))
    }
}
