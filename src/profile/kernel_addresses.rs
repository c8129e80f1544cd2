//! Replaces the kernel's addresses with offsets. One such address tells where the kernel was loaded,
//! which a system keeps secret to make attacks harder.

use super::code::{Code, LocationId, MappingRow};
use super::layer::{FIRST_KERNEL_ADDRESS, LINUX_KERNEL, Layer};
use super::model::Profile;
use crate::util::text::file_name;

/// Every x86-64 process has this page of the kernel's, always here, so it gives nothing away.
const VSYSCALL_ADDRESS: u64 = 0xffff_ffff_ff60_0000;
/// No kernel or driver is larger. Linux's modules lie further than this from its start.
pub(crate) const MAX_KERNEL_IMAGE_BYTES: u64 = 256 << 20;
/// A kernel is moved by multiples of this, so the lower bits of an address give nothing away.
const KERNEL_ALIGNMENT: u64 = 2 << 20;
/// The module of the kernel's addresses whose offsets are unknown. It has only their lower bits.
const UNPLACED_KERNEL: &str = "[kernel]";

impl Code {
    /// How far a kernel address is from the start of its module, if that start is known.
    fn kernel_offset(&self, id: LocationId) -> Option<u64> {
        let location = &self.locations[id];
        let start = self.mappings[location.mapping?].start;
        let offset = location.address.checked_sub(start)?;
        (offset < MAX_KERNEL_IMAGE_BYTES).then_some(offset)
    }

    /// What a kernel frame without a symbol is called.
    pub(super) fn kernel_address_name(&self, id: LocationId) -> String {
        let location = &self.locations[id];
        match self.kernel_offset(id).zip(location.mapping) {
            Some((offset, mapping)) => {
                let module = file_name(&self.strings[self.mappings[mapping].path]);
                format!("{module}+{offset:#x}")
            }
            None => unplaced_name(location.address),
        }
    }

    /// Renames the functions that a trace could call only by their addresses in the kernel.
    pub fn hide_kernel_addresses_in_names(&mut self) {
        for function in &mut self.functions {
            for name in [&mut function.name, &mut function.system_name] {
                if let Some(address) = parse_kernel_address(&self.strings[*name]) {
                    *name = self.strings.intern(&unplaced_name(address));
                }
            }
        }
    }

    fn hide_kernel_addresses(&mut self) {
        self.hide_kernel_addresses_in_names();
        let mut unplaced = None;
        let mut is_kernel = vec![false; self.mappings.len()];
        for id in (0..self.locations.len()).map(LocationId::new) {
            if self.layer(id) != Layer::Kernel {
                continue;
            }
            let offset = self.kernel_offset(id);
            let mapping = match (offset, self.locations[id].mapping) {
                (Some(_), Some(mapping)) => {
                    is_kernel[mapping.index()] = true;
                    mapping
                }
                _ => *unplaced.get_or_insert_with(|| {
                    let path = self.strings.intern(UNPLACED_KERNEL);
                    self.add_mapping(MappingRow {
                        path,
                        limit: KERNEL_ALIGNMENT,
                        is_kernel: true,
                        ..MappingRow::default()
                    })
                }),
            };
            let location = &mut self.locations[id];
            location.mapping = Some(mapping);
            location.address = offset.unwrap_or(location.address % KERNEL_ALIGNMENT);
        }
        for (mapping, is_kernel) in self.mappings.iter_mut().zip(is_kernel) {
            if mapping.start != VSYSCALL_ADDRESS
                && (is_kernel || mapping.start >= FIRST_KERNEL_ADDRESS)
            {
                let bytes = match self.strings[mapping.path].starts_with(LINUX_KERNEL) {
                    true => MAX_KERNEL_IMAGE_BYTES,
                    false => mapping.limit.saturating_sub(mapping.start),
                };
                mapping.limit = bytes.min(MAX_KERNEL_IMAGE_BYTES);
                mapping.start = 0;
                mapping.offset = Some(mapping.offset)
                    .filter(|&offset| offset < MAX_KERNEL_IMAGE_BYTES)
                    .unwrap_or(0);
                mapping.is_kernel = true;
            }
        }
    }
}

impl Profile {
    /// The profile with each of the kernel's modules moved to address 0.
    pub(crate) fn without_kernel_addresses(mut self) -> Self {
        let code = &self.code;
        let has_any = code
            .mappings
            .iter()
            .any(|mapping| mapping.start >= FIRST_KERNEL_ADDRESS)
            || self
                .locations()
                .any(|location| location.layer() == Layer::Kernel)
            || (code.functions.iter())
                .any(|function| parse_kernel_address(&code.strings[function.name]).is_some());
        if has_any {
            self.code_mut().hide_kernel_addresses();
        }
        self
    }
}

fn unplaced_name(address: u64) -> String {
    format!("{UNPLACED_KERNEL}+{:#x}", address % KERNEL_ALIGNMENT)
}

/// The address, if the name is nothing but one of the kernel's.
fn parse_kernel_address(name: &str) -> Option<u64> {
    let digits = name.strip_prefix("0x").unwrap_or(name);
    u64::from_str_radix(digits, 16)
        .ok()
        .filter(|&address| address >= FIRST_KERNEL_ADDRESS)
}
