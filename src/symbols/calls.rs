//! Recognizes the instruction that ends at an address.

use iced_x86::{Decoder, DecoderOptions, Mnemonic};

use super::binary::{Arch, Binary};

fn bytes_before(file: &Binary, offset: u64, count: u64) -> Option<&[u8]> {
    file.code(offset.checked_sub(count)?..offset)
}

fn arm_word_before(file: &Binary, offset: u64) -> Option<u32> {
    Some(u32::from_le_bytes(
        bytes_before(file, offset, 4)?.try_into().ok()?,
    ))
}

/// Whether a call could return to this offset. False for an instruction set we cannot read.
pub(super) fn follows_call(file: &Binary, offset: u64) -> bool {
    match file.arch {
        Some(Arch::X86 { bits }) => (2..=7)
            .filter_map(|length| bytes_before(file, offset, length))
            .any(|bytes| {
                let instruction = Decoder::new(bits, bytes, DecoderOptions::NONE).decode();
                instruction.mnemonic() == Mnemonic::Call && instruction.len() == bytes.len()
            }),
        // BL, or BLR with or without pointer authentication.
        Some(Arch::Aarch64) => arm_word_before(file, offset).is_some_and(|word| {
            word & 0xfc00_0000 == 0x9400_0000 || word & 0xfeff_f000 == 0xd63f_0000
        }),
        None => false,
    }
}

pub(super) fn follows_system_call(file: &Binary, offset: u64) -> bool {
    match file.arch {
        // SYSCALL and INT 0x80.
        Some(Arch::X86 { .. }) => matches!(
            bytes_before(file, offset, 2),
            Some([0x0f, 0x05] | [0xcd, 0x80])
        ),
        // SVC 0.
        Some(Arch::Aarch64) => arm_word_before(file, offset) == Some(0xd400_0001),
        None => false,
    }
}
