//! Recognizes the instruction that ends at an address.

use iced_x86::{Decoder, DecoderOptions, Mnemonic};

use crate::symbols::formats::binary::{Arch, Binary};

const X86_CALL_BYTES: std::ops::RangeInclusive<u64> = 2..=7;
const X86_SYSCALL: [u8; 2] = [0x0f, 0x05];
const X86_INT_0X80: [u8; 2] = [0xcd, 0x80];
const ARM_INSTRUCTION_BYTES: u64 = 4;
const ARM_BL: u32 = 0x9400_0000;
const ARM_BL_MASK: u32 = 0xfc00_0000;
const ARM_BLR: u32 = 0xd63f_0000;
/// The mask leaves out the bits of pointer authentication.
const ARM_BLR_MASK: u32 = 0xfeff_f000;
const ARM_SVC_0: u32 = 0xd400_0001;

fn bytes_before(file: &Binary, offset: u64, count: u64) -> Option<&[u8]> {
    file.code(offset.checked_sub(count)?..offset)
}

fn arm_word_before(file: &Binary, offset: u64) -> Option<u32> {
    Some(u32::from_le_bytes(
        bytes_before(file, offset, ARM_INSTRUCTION_BYTES)?
            .try_into()
            .ok()?,
    ))
}

/// Whether a call could return to this offset. False for an instruction set we cannot read.
pub(crate) fn follows_call(file: &Binary, offset: u64) -> bool {
    match file.arch {
        Some(Arch::X86 { bits }) => X86_CALL_BYTES
            .filter_map(|length| bytes_before(file, offset, length))
            .any(|bytes| {
                let instruction = Decoder::new(bits, bytes, DecoderOptions::NONE).decode();
                instruction.mnemonic() == Mnemonic::Call && instruction.len() == bytes.len()
            }),

        Some(Arch::Aarch64) => arm_word_before(file, offset)
            .is_some_and(|word| word & ARM_BL_MASK == ARM_BL || word & ARM_BLR_MASK == ARM_BLR),
        None => false,
    }
}

pub(super) fn follows_system_call(file: &Binary, offset: u64) -> bool {
    match file.arch {
        Some(Arch::X86 { .. }) => bytes_before(file, offset, 2)
            .is_some_and(|bytes| bytes == X86_SYSCALL || bytes == X86_INT_0X80),

        Some(Arch::Aarch64) => arm_word_before(file, offset) == Some(ARM_SVC_0),
        None => false,
    }
}
