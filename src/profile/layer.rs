//! Tells the kernel and the system's own libraries from application code.

use super::code::{Code, LocationId};
use crate::util::text::file_name;

/// The module that all of Linux's kernel addresses belong to, those of kernel modules too. Its
/// mapping starts at the address that `_text` had in that boot, or at 0 if that is unknown.
pub(crate) const LINUX_KERNEL: &str = "[kernel.kallsyms]";

/// Libraries that stand between a program and the kernel's wait and wake calls, by the part of
/// the file name before its version or extension.
const SYSTEM_LIBRARIES: &[&str] = &[
    "libc",
    "libpthread",
    "librt",
    "ld",
    "libstdc++",
    "libc++",
    "libgcc_s",
    "libart",
    "libutils",
    "[vdso]",
    "linux",
    "ntdll",
    "kernelbase",
    "kernel32",
    "user32",
    "win32u",
    "ws2_32",
    "mswsock",
    "ucrtbase",
    "msvcrt",
    "msvcp140",
    "msvcp_win",
    "vcruntime140",
    "wow64",
    "wow64cpu",
    "wow64win",
];

/// Whose code an address is in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Layer {
    /// The kernel, or a driver.
    Kernel,
    /// A library that stands between a program and the kernel, such as the C library.
    System,
    /// Anything else.
    Application,
}

/// Kernels have the upper half of a 64-bit address space.
pub(crate) const FIRST_KERNEL_ADDRESS: u64 = 1 << 63;

impl Code {
    pub fn layer(&self, id: LocationId) -> Layer {
        let location = &self.locations[id];
        let module = location.mapping.map_or("", |mapping| {
            file_name(&self.strings[self.mappings[mapping].path])
        });
        let stem = module.split(['.', '-']).next().unwrap_or("");
        let extension = module.rsplit('.').next().unwrap_or("");
        let is = |a: &str, b: &str| a.eq_ignore_ascii_case(b);
        // 32-bit kernels do not have the top bit set, so names count too.
        if location.address >= FIRST_KERNEL_ADDRESS
            || location
                .mapping
                .is_some_and(|mapping| self.mappings[mapping].is_kernel)
            || module.starts_with("[kernel")
            || is(extension, "sys")
            || ["ntoskrnl", "ntkrnlpa", "ntkrnlmp", "hal"]
                .iter()
                .any(|name| is(stem, name))
        {
            Layer::Kernel
        } else if SYSTEM_LIBRARIES.iter().any(|name| is(stem, name))
            && (module.contains(".so") || is(extension, "dll") || stem == "[vdso]")
        {
            Layer::System
        } else {
            Layer::Application
        }
    }
}
