//! Turns machine code into assembly text.

use iced_x86::{DecoderOptions, Formatter, GasFormatter};
use yaxpeax_arch::{Decoder, U8Reader};
use yaxpeax_arm::armv8::a64::{InstDecoder, Opcode, Operand};

use crate::symbols::formats::binary::Arch;

pub(crate) struct DecodedInstruction {
    pub address: u64,
    pub text: String,
    /// Where a direct call or jump goes.
    pub target: Option<u64>,
}

/// `address` is that of the first byte. `is_intel` chooses the syntax for x86.
pub(crate) fn decode(
    arch: Arch,
    bytes: &[u8],
    address: u64,
    is_intel: bool,
) -> Vec<DecodedInstruction> {
    match arch {
        Arch::X86 { bits } => decode_x86(bits, bytes, address, is_intel),
        Arch::Aarch64 => {
            let words = (0..).step_by(4).zip(bytes.chunks_exact(4));
            words
                .map(|(offset, word)| decode_arm(word, address.wrapping_add(offset)))
                .collect()
        }
    }
}

/// Unless `is_intel`, in the syntax that objdump and perf print.
fn decode_x86(bits: u32, bytes: &[u8], address: u64, is_intel: bool) -> Vec<DecodedInstruction> {
    let mut formatter: Box<dyn Formatter> = match is_intel {
        true => Box::new(iced_x86::IntelFormatter::new()),
        false => Box::new(GasFormatter::new()),
    };
    let options = formatter.options_mut();
    options.set_hex_prefix("0x");
    options.set_hex_suffix("");
    options.set_uppercase_hex(false);
    options.set_branch_leading_zeros(false);
    options.set_first_operand_char_index(7);
    options.set_rip_relative_addresses(true);
    let describe = |instruction: iced_x86::Instruction| {
        let mut text = String::new();
        formatter.format(&instruction, &mut text);
        DecodedInstruction {
            address: instruction.ip(),
            text,
            target: Some(instruction.near_branch_target()).filter(|&to| to != 0),
        }
    };
    iced_x86::Decoder::with_ip(bits, bytes, address, DecoderOptions::NONE)
        .into_iter()
        .map(describe)
        .collect()
}

fn decode_arm(word: &[u8], address: u64) -> DecodedInstruction {
    let Ok(instruction) = InstDecoder::default().decode(&mut U8Reader::new(word)) else {
        return DecodedInstruction {
            address,
            text: "(bad)".into(),
            target: None,
        };
    };
    let target =
        instruction
            .operands
            .iter()
            .find_map(|operand| match (instruction.opcode, operand) {
                (Opcode::ADRP, _) => None,
                (_, Operand::PCOffset(distance)) => Some(address.wrapping_add_signed(*distance)),
                _ => None,
            });
    let text = instruction.to_string();
    // A distance such as `$+0x20` is of less use beside a column of addresses.
    let text = text
        .rsplit_once('$')
        .zip(target)
        .map(|((start, _), to)| format!("{start}{to:#x}"))
        .unwrap_or(text);
    DecodedInstruction {
        address,
        text,
        target,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn calls_show_their_targets_on_both_architectures() {
        let texts = |arch, bytes| {
            decode(arch, bytes, 0x1000, false)
                .into_iter()
                .map(|d| (d.text, d.target))
                .collect::<Vec<_>>()
        };
        let x86 = texts(Arch::X86 { bits: 64 }, &[0xe8, 0x0b, 0, 0, 0, 0xc3]);
        assert_eq!(
            x86,
            [("call   0x1010".into(), Some(0x1010)), ("ret".into(), None)]
        );
        let arm = texts(Arch::Aarch64, &[0x04, 0, 0, 0x94, 0xc0, 0x03, 0x5f, 0xd6]);
        assert_eq!(
            arm,
            [("bl 0x1010".into(), Some(0x1010)), ("ret".into(), None)]
        );
    }
}
