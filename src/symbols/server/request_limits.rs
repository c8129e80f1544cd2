//! What the environment asks of each request to a debuginfod server.

use std::{env, fs};

use super::error::FetchError;
use crate::symbols::locate::search_path::Protocol;

/// Above the largest PDBs, which are Chromium's.
const MAX_FILE_BYTES: u64 = 16 << 30;

pub(crate) struct RequestLimits {
    pub headers: Vec<(String, String)>,
    pub max_bytes: u64,
}

impl RequestLimits {
    pub fn of(protocol: Protocol) -> Result<Self, FetchError> {
        let mut limits = Self {
            headers: Vec::new(),
            max_bytes: MAX_FILE_BYTES,
        };
        if protocol != Protocol::Debuginfod {
            return Ok(limits);
        }
        if let Ok(Ok(bytes @ 1..)) =
            env::var("DEBUGINFOD_MAXSIZE").map(|text| text.trim().parse::<u64>())
        {
            limits.max_bytes = bytes.min(MAX_FILE_BYTES);
            limits
                .headers
                .push(("X-DEBUGINFOD-MAXSIZE".to_owned(), bytes.to_string()));
        }
        if let Some(path) = env::var_os("DEBUGINFOD_HEADERS_FILE").filter(|path| !path.is_empty()) {
            let text = fs::read_to_string(path).map_err(|cause| {
                FetchError::Broken(format!(
                    "was not asked, as DEBUGINFOD_HEADERS_FILE cannot be read ({cause})"
                ))
            })?;
            let headers = text
                .trim_start_matches('\u{feff}')
                .lines()
                .filter_map(|line| line.split_once(':'));
            limits.headers.extend(
                headers.map(|(name, value)| (name.trim().to_owned(), value.trim().to_owned())),
            );
        }
        Ok(limits)
    }
}
