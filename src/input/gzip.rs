//! Reads a gzip file of any number of members, and notes where each one ends.

use std::io::{self, BufRead, Read};
use std::sync::{Arc, PoisonError};

use flate2::bufread::GzDecoder;

use super::stream::StreamStats;

pub(super) struct GzipMembers<R> {
    /// `None` after the last member.
    member: Option<GzDecoder<R>>,
    produced: usize,
    stats: Arc<StreamStats>,
}

impl<R: BufRead> GzipMembers<R> {
    pub fn new(source: R, stats: &Arc<StreamStats>) -> Self {
        Self {
            member: Some(GzDecoder::new(source)),
            produced: 0,
            stats: Arc::clone(stats),
        }
    }
}

impl<R: BufRead> Read for GzipMembers<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while let Some(mut member) = self.member.take() {
            let count = member.read(buffer)?;
            if count > 0 || buffer.is_empty() {
                self.produced += count;
                self.member = Some(member);
                return Ok(count);
            }
            let mut source = member.into_inner();
            if !source.fill_buf()?.is_empty() {
                self.stats
                    .member_starts
                    .lock()
                    .unwrap_or_else(PoisonError::into_inner)
                    .push(self.produced);
                self.member = Some(GzDecoder::new(source));
            }
        }
        Ok(0)
    }
}
