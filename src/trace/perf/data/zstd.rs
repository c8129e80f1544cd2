//! Decodes the one zstd stream that `perf record -z` spreads over many records and never ends.

use std::ops::Range;

use ruzstd::decoding::{BlockDecodingStrategy, FrameDecoder};

use crate::trace::bytes::{Fields, bits};

/// Enough for `--compression-level=22`.
const MAX_WINDOW_BYTES: u64 = 128 << 20;
const MAX_FRAME_HEADER_BYTES: usize = 18;
const WINDOW_DESCRIPTOR_AT: usize = 5;
const WINDOW_EIGHTHS: Range<u32> = 0..3;
const WINDOW_DOUBLINGS: Range<u32> = 3..8;
const SMALLEST_WINDOW_BYTES: u64 = 1 << 10;
const BLOCK_HEADER_BYTES: usize = 3;
const BLOCK_KIND: Range<u32> = 1..3;
const BLOCK_SIZE: Range<u32> = 3..24;
/// Such a block stores one byte, which its size repeats.
const RUN_BLOCK: u64 = 1;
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

    /// Decodes one block, which is at most 128 KiB, if a whole one is there. `None` if it is
    /// damaged.
    pub fn decode_block(&mut self, output: &mut Vec<u8>) -> Option<bool> {
        let mut input = &self.input[self.consumed..];
        let decoder = match &mut self.decoder {
            Some(decoder) => decoder,
            None if input.len() < MAX_FRAME_HEADER_BYTES => return Some(false),
            none => {
                let window = input.u8_at(WINDOW_DESCRIPTOR_AT)?.into();
                let base = SMALLEST_WINDOW_BYTES << bits(window, WINDOW_DOUBLINGS);
                let window_bytes = base + base / 8 * bits(window, WINDOW_EIGHTHS);
                self.lag_bytes = window_bytes.min(MAX_WINDOW_BYTES);
                let decoder = none.insert(FrameDecoder::new());
                decoder.set_max_window_size(MAX_WINDOW_BYTES);
                decoder.reset(&mut input).ok()?;
                decoder
            }
        };
        let is_whole = input.array_at(0).is_some_and(|[low, middle, high]| {
            let header = u32::from_le_bytes([low, middle, high, 0]).into();
            let is_run = bits(header, BLOCK_KIND) == RUN_BLOCK;
            let stored_bytes = if is_run { 1 } else { bits(header, BLOCK_SIZE) };
            input.len() >= BLOCK_HEADER_BYTES + stored_bytes as usize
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
