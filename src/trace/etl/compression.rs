//! The three codecs of compressed ETL buffers.

use crate::trace::bytes::Fields;

const LZNT1: u16 = 2;
const XPRESS: u16 = 3;
const XPRESS_HUFFMAN: u16 = 4;

/// A repeat is at least this long, and its count leaves that out.
const SHORTEST_REPEAT: usize = 3;
/// An XPRESS token has a count in its low bits. A full count goes on in a nibble, a full nibble
/// in a byte, and a full byte is replaced by a wider count.
const XPRESS_COUNT_BITS: u32 = 3;
const FULL_COUNT: usize = (1 << XPRESS_COUNT_BITS) - 1;
const FULL_NIBBLE: u8 = 0xf;
const LZNT1_SIZE: u16 = 0xfff;
const LZNT1_IS_PACKED: u16 = 0x8000;
const LZNT1_CHUNK_BYTES: usize = 4096;
const LZNT1_MIN_DISTANCE_BITS: u32 = 4;

pub(super) fn is_known(codec: u16) -> bool {
    [LZNT1, XPRESS, XPRESS_HUFFMAN].contains(&codec)
}

/// Replaces `output` with the first `length` bytes that `input` expands to. `None` if it is
/// damaged.
pub(super) fn expand(codec: u16, input: &[u8], length: usize, output: &mut Vec<u8>) -> Option<()> {
    output.clear();
    match codec {
        LZNT1 => lznt1(input, length, output)?,
        XPRESS => xpress(input, length, output)?,
        // The decoder reads ahead and stops when it meets the end, so it needs slack to reach the
        // last symbols.
        _ => *output = xpress_huffman::decompress(&[input, &[0; 8]].concat(), length).ok()?,
    }
    output.truncate(length);
    (output.len() == length).then_some(())
}

/// Appends earlier output, which may overlap what is being appended.
fn repeat(output: &mut Vec<u8>, distance: usize, mut count: usize) -> Option<()> {
    let start = output.len().checked_sub(distance)?;
    while count > 0 {
        let step = count.min(output.len() - start);
        output.extend_from_within(start..start + step);
        count -= step;
    }
    Some(())
}

fn take<const N: usize>(input: &mut &[u8]) -> Option<[u8; N]> {
    let (bytes, rest) = input.split_first_chunk()?;
    *input = rest;
    Some(*bytes)
}

fn xpress(mut input: &[u8], length: usize, output: &mut Vec<u8>) -> Option<()> {
    let input = &mut input;
    let mut control = 0u32;
    let mut control_bits = 0;
    let mut spare_nibble = None;
    while output.len() < length {
        if control_bits == 0 {
            control = u32::from_le_bytes(take(input)?);
            control_bits = 32;
        }
        control_bits -= 1;
        if control >> control_bits & 1 == 0 {
            output.push(take::<1>(input)?[0]);
            continue;
        }
        let token = usize::from(u16::from_le_bytes(take(input)?));
        let mut count = token & FULL_COUNT;
        if count == FULL_COUNT {
            count += usize::from(match spare_nibble.take() {
                Some(nibble) => nibble,
                None => {
                    let [pair] = take(input)?;
                    spare_nibble = Some(pair >> 4);
                    pair & FULL_NIBBLE
                }
            });
            if count == FULL_COUNT + usize::from(FULL_NIBBLE) {
                count = match take(input)? {
                    [u8::MAX] => match u16::from_le_bytes(take(input)?) {
                        0 => u32::from_le_bytes(take(input)?) as usize,
                        wide => wide.into(),
                    },
                    [byte] => count + usize::from(byte),
                };
            }
        }
        repeat(
            output,
            (token >> XPRESS_COUNT_BITS) + 1,
            count
                .saturating_add(SHORTEST_REPEAT)
                .min(length - output.len()),
        )?;
    }
    Some(())
}

/// LZNT1 is a row of chunks, each of which expands on its own to at most 4 KiB.
fn lznt1(mut input: &[u8], length: usize, output: &mut Vec<u8>) -> Option<()> {
    while output.len() < length {
        let header = input.u16_at(0)?;
        let (mut chunk, rest) =
            input[2..].split_at_checked(usize::from(header & LZNT1_SIZE) + 1)?;
        input = rest;
        if header & LZNT1_IS_PACKED == 0 {
            output.extend_from_slice(chunk);
            continue;
        }
        let start = output.len();
        while let Some([control]) = take(&mut chunk) {
            for bit in 0..8 {
                let done = output.len() - start;
                if chunk.is_empty() {
                    break;
                } else if control >> bit & 1 == 0 {
                    output.push(take::<1>(&mut chunk)?[0]);
                } else if done < LZNT1_CHUNK_BYTES {
                    // The distance takes as many of the token's bits as the chunk so far needs.
                    let count_bits = u16::BITS
                        - done
                            .next_power_of_two()
                            .trailing_zeros()
                            .max(LZNT1_MIN_DISTANCE_BITS);
                    let token = usize::from(u16::from_le_bytes(take(&mut chunk)?));
                    repeat(
                        output,
                        (token >> count_bits) + 1,
                        (token & ((1 << count_bits) - 1)) + SHORTEST_REPEAT,
                    )?;
                } else {
                    return None;
                }
            }
        }
    }
    Some(())
}
