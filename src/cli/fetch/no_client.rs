//! Takes the place of the client in a build without the `symbols` feature.

use std::fs::File;

use super::address::ProfileUrl;
use super::options::FetchArgs;
use crate::{Error, Result};

pub(super) enum ProfileClient {}

impl ProfileClient {
    pub fn new(url: &ProfileUrl, _: &FetchArgs) -> Result<Self> {
        Err(Error::unavailable(format!(
            "cannot fetch {url}, as this build lacks the `symbols` feature"
        )))
    }

    pub fn get(&self, _: &ProfileUrl, _: &mut File) -> Result<()> {
        match *self {}
    }

    pub fn post(&self, _: &ProfileUrl, _: String) -> Result<String> {
        match *self {}
    }
}
