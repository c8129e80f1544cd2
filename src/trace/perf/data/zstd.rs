//! Decodes the one zstd stream that `perf record -z` spreads over many records and never ends.

use ruzstd::decoding::{BlockDecodingStrategy, FrameDecoder};

use crate::trace::bytes::Fields;

/// Enough for `--compression-level=22`.
const MAX_WINDOW_BYTES: u64 = 128 << 20;
const MAX_FRAME_HEADER_BYTES: usize = 18;
/// An empty last block, and room for a checksum.
const END_OF_FRAME: [u8; 7] = [1, 0, 0, 0, 0, 0, 0];

#[derive(Default)]
pub(super) struct Zstd {
    decoder: Option<FrameDecoder>,
    input: Vec<u8>,
    consumed: usize,
    /// The decoder keeps back this much of what it has decoded, until the frame ends.
    pub lag_bytes: u64,
}

impl Zstd {
    pub fn feed(&mut self, bytes: &[u8]) {
        self.input.drain(..std::mem::take(&mut self.consumed));
        self.input.extend_from_slice(bytes);
    }

    /// Drops a cut block and closes the frame, so that the decoder gives up the rest.
    pub fn end(&mut self) {
        self.consumed = self.input.len();
        if self.decoder.is_some() {
            self.feed(&END_OF_FRAME);
        }
    }

    /// Decodes one block, which is at most 128 KiB, if a whole one is there. `None` if it is damaged.
    pub fn decode_block(&mut self, output: &mut Vec<u8>) -> Option<bool> {
        let mut input = &self.input[self.consumed..];
        let decoder = match &mut self.decoder {
            Some(decoder) => decoder,
            None if input.len() < MAX_FRAME_HEADER_BYTES => return Some(false),
            none => {
                let window = input.u8_at(5)?;
                self.lag_bytes = ((1u64 << (10 + (window >> 3))) / 8 * u64::from(8 + (window & 7)))
                    .min(MAX_WINDOW_BYTES);
                let decoder = none.insert(FrameDecoder::new());
                decoder.set_max_window_size(MAX_WINDOW_BYTES);
                decoder.reset(&mut input).ok()?;
                decoder
            }
        };
        let is_whole = input.array_at(0).is_some_and(|[low, middle, high]| {
            let header = u32::from_le_bytes([low, middle, high, 0]) as usize;
            let is_run = header >> 1 & 3 == 1;
            input.len() >= 3 + if is_run { 1 } else { header >> 3 }
        });
        if is_whole {
            let is_finished = decoder
                .decode_blocks(&mut input, BlockDecodingStrategy::UptoBlocks(1))
                .ok()?;
            decoder.collect_to_writer(output).ok()?;
            if is_finished {
                self.decoder = None;
            }
        }
        self.consumed = self.input.len() - input.len();
        Some(is_whole)
    }
}
