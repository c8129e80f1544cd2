//! Walks the stack copies that perf saves for DWARF call graphs.

pub(crate) mod tables;

use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::HashMap;
use framehop::aarch64::{CacheAarch64, PtrAuthMask, UnwindRegsAarch64, UnwinderAarch64};
use framehop::x86_64::{CacheX86_64, UnwindRegsX86_64, UnwinderX86_64};
use framehop::{FrameAddress, Unwinder};

use super::formats::binary::Binary;
use super::locate::call_sites::follows_call;
use super::locate::finder::{Finder, Need};
use super::locate::identity::{Identity, LoadedModule};
use super::symbolizer::Symbolizer;
use crate::symbols::is_jit_map;
use crate::util::panics;
use crate::util::text::file_name;
use tables::{Section, UnwindTables, may_loop_at, unwind_tables};

/// Address spaces kept ready. A build starts thousands of processes, few of them at once.
const MAX_SPACES: usize = 1024;

/// The numbers that the kernel's `perf_regs.h` gives the registers.
mod register {
    pub const X86_BP: u32 = 6;
    pub const X86_SP: u32 = 7;
    pub const X86_IP: u32 = 8;
    pub const ARM_FP: u32 = 29;
    pub const ARM_LR: u32 = 30;
    pub const ARM_SP: u32 = 31;
    pub const ARM_PC: u32 = 32;
}

/// Signed return addresses carry their signature above Linux's 48 address bits.
const ARM_ADDRESS_MASK: u64 = (1 << 48) - 1;

/// The user registers and stack bytes of one `--call-graph dwarf` sample.
pub(crate) struct UserState<'a> {
    /// perf's name for the architecture, such as `x86_64`; empty if the file does not say.
    pub arch: &'a str,
    /// The event's `sample_regs_user`, and a little-endian u64 for each of its set bits.
    pub register_mask: u64,
    pub registers: &'a [u8],
    /// The bytes from the stack pointer up.
    pub stack: &'a [u8],
}

fn word_at(bytes: &[u8], offset: u64) -> Option<u64> {
    bytes
        .get(usize::try_from(offset).ok()?..)?
        .first_chunk()
        .map(|word| u64::from_le_bytes(*word))
}

impl UserState<'_> {
    fn register(&self, number: u32) -> Option<u64> {
        let earlier = (self.register_mask & ((1 << number) - 1)).count_ones();
        word_at(self.registers, u64::from(earlier) * 8)
            .filter(|_| self.register_mask >> number & 1 == 1)
    }

    /// The word of the stack at this address, if it was copied.
    #[cfg(all(feature = "cli", target_os = "linux"))]
    pub fn word(&self, address: u64) -> Option<u64> {
        let stack_pointer = if self.is_aarch64() {
            register::ARM_SP
        } else {
            register::X86_SP
        };
        word_at(
            self.stack,
            address.checked_sub(self.register(stack_pointer)?)?,
        )
    }

    fn is_aarch64(&self) -> bool {
        // Without a name, the mask tells: perf asks for all 33 registers there.
        matches!(self.arch, "aarch64" | "arm64")
            || self.arch.is_empty() && self.register_mask as u32 == u32::MAX
    }
}

/// A mapping, whose file is opened when a stack first reaches it.
struct Region {
    end: u64,
    offset: u64,
    identity: Identity,
    file: Option<Option<RegionFile>>,
}

struct RegionFile {
    binary: Arc<Binary>,
    tables: UnwindTables,
    /// How far the file was loaded from the addresses of its symbols.
    bias: u64,
}

struct UnwindSpace<U> {
    unwinder: U,
    /// By start address.
    regions: BTreeMap<u64, Region>,
    /// For each address met so far, whether the rule for leaving it may loop.
    loops: HashMap<u64, bool>,
    is_python: bool,
}

/// Whether the path is that of CPython's program or library.
pub(crate) fn is_python_module(path: &str) -> bool {
    let name = file_name(path);
    name.starts_with("python3") || name.starts_with("libpython3") || name == "python"
}

type Files = HashMap<Identity, Option<(Arc<Binary>, UnwindTables)>>;

impl<U: Unwinder<Module = framehop::Module<Section>> + Default> UnwindSpace<U> {
    /// `modules` come latest first.
    fn new<'a>(modules: impl Iterator<Item = LoadedModule<'a>>) -> Self {
        let mut regions = BTreeMap::<u64, Region>::new();
        let mut is_python = false;
        for module in modules.filter(|module| module.start < module.end) {
            let LoadedModule {
                start,
                end,
                offset,
                path,
                ..
            } = module;
            is_python |= is_python_module(path);
            let is_hidden = regions
                .range(..end)
                .next_back()
                .is_some_and(|(_, later)| later.end > start);
            if !is_hidden {
                let identity = Identity::of(&module);
                regions.insert(
                    start,
                    Region {
                        end,
                        offset,
                        identity,
                        file: None,
                    },
                );
            }
        }
        Self {
            unwinder: U::default(),
            regions,
            loops: HashMap::default(),
            is_python,
        }
    }

    /// Whether the address is in one of the stubs through which CPython calls each function.
    fn is_trampoline(&self, address: u64) -> bool {
        let is_jit =
            |region: &Region| region.identity.is_anonymous() || is_jit_map(&region.identity.path);
        self.is_python
            && self
                .regions
                .range(..=address)
                .next_back()
                .is_some_and(|(_, region)| is_jit(region))
    }

    /// Readies the module at an address, and says whether the address belongs in a stack.
    fn enter(&mut self, at: FrameAddress, files: &mut Files, finder: &Finder) -> bool {
        let address = at.address_for_lookup();
        let Some((&start, region)) = self
            .regions
            .range_mut(..=address)
            .next_back()
            .filter(|(_, r)| address < r.end)
        else {
            return false;
        };
        let offset = (address - start).wrapping_add(region.offset);
        let file = region.file.get_or_insert_with(|| {
            let open = |identity: &Identity| {
                let file = Arc::new(finder.binary(identity, Need::Unwinding)?);
                // Without tables, frame pointers are followed.
                let tables = unwind_tables(&file).unwrap_or_default();
                Some((file, tables))
            };
            let (file, tables) = files
                .entry(region.identity.clone())
                .or_insert_with_key(open)
                .clone()?;
            let bias = address.wrapping_sub(
                file.segments
                    .iter()
                    .find_map(|segment| segment.address_of(offset))?,
            );
            self.unwinder.add_module(framehop::Module::new(
                String::new(),
                start..region.end,
                bias,
                tables.clone(),
            ));
            Some(RegionFile {
                binary: file,
                tables,
                bias,
            })
        });
        // A file that was taken without a build id must keep proving itself.
        let is_trusted =
            region.identity.has_id() || region.identity.file.is_some() || !at.is_return_address();
        file.as_ref()
            .is_none_or(|file| is_trusted || follows_call(&file.binary, offset.wrapping_add(1)))
    }

    /// For an address that has been entered.
    fn may_loop(&mut self, at: FrameAddress) -> bool {
        let address = at.address_for_lookup();
        *self.loops.entry(address).or_insert_with(|| {
            self.regions
                .range(..=address)
                .next_back()
                .and_then(|(_, region)| region.file.as_ref()?.as_ref())
                .is_some_and(|file| may_loop_at(&file.tables, address.wrapping_sub(file.bias)))
        })
    }
}

/// The address spaces of one architecture.
#[derive(Default)]
struct Machine<U, Cache> {
    spaces: HashMap<u64, UnwindSpace<U>>,
    cache: Cache,
    files: Files,
}

type ReadWord<'a> = &'a dyn Fn(u64) -> Option<u64>;

/// Where a walk starts.
struct WalkStart<'a, Registers> {
    instruction: u64,
    stack_pointer: u64,
    registers: Registers,
    stack: &'a [u8],
    /// Steps out of a trampoline that has no frame pointer, and returns its caller.
    leave_trampoline: fn(&mut Registers, ReadWord<'_>) -> Option<u64>,
    /// The stack pointer and the frame pointer.
    pointers: fn(&Registers) -> [u64; 2],
}

/// A stack that has been walked, innermost frame first.
#[derive(Debug, Default)]
pub(crate) struct Unwound {
    pub addresses: Vec<u64>,
    /// What the frame pointer's register held in each frame.
    pub frame_pointers: Vec<u64>,
    pub stack_pointers: Vec<u64>,
}

impl Unwound {
    fn push(&mut self, address: u64, [stack_pointer, frame_pointer]: [u64; 2]) {
        self.addresses.push(address);
        self.stack_pointers.push(stack_pointer);
        self.frame_pointers.push(frame_pointer);
    }
}

/// Some versions of CPython's trampoline skip a word of the stack in place of saving the frame
/// pointer.
fn leave_x86_trampoline(registers: &mut UnwindRegsX86_64, read: ReadWord<'_>) -> Option<u64> {
    let stack_pointer = registers.sp();
    if registers.bp() == stack_pointer {
        return None;
    }
    let caller = read(stack_pointer.checked_add(8)?)?;
    registers.set_sp(stack_pointer.checked_add(16)?);
    registers.set_ip(caller);
    Some(caller)
}

impl<U: Unwinder<Module = framehop::Module<Section>> + Default> Machine<U, U::Cache> {
    fn walk<'a>(
        &mut self,
        finder: &Finder,
        space: u64,
        modules: impl Iterator<Item = LoadedModule<'a>>,
        mut start: WalkStart<'_, U::UnwindRegs>,
        frames: &mut Unwound,
    ) {
        if self.spaces.len() > MAX_SPACES {
            self.spaces.clear();
        }
        let space = self
            .spaces
            .entry(space)
            .or_insert_with(|| UnwindSpace::new(modules));
        let word = |address: u64| word_at(start.stack, address.wrapping_sub(start.stack_pointer));
        let mut read = |address| word(address).ok_or(());
        let mut at = FrameAddress::from_instruction_pointer(start.instruction);
        frames.push(start.instruction, (start.pointers)(&start.registers));
        space.enter(at, &mut self.files, finder);
        // Each caller but the first takes at least a word of the stack.
        for _ in 0..=start.stack.len() / 8 {
            if space.may_loop(at) {
                return;
            }
            let is_trampoline = at.is_return_address() && space.is_trampoline(at.address());
            let caller = is_trampoline
                .then(|| (start.leave_trampoline)(&mut start.registers, &word))
                .flatten();
            let caller = caller.or_else(|| {
                space
                    .unwinder
                    .unwind_frame(at, &mut start.registers, &mut self.cache, &mut read)
                    .ok()?
            });
            match caller.and_then(FrameAddress::from_return_address) {
                Some(caller) if space.enter(caller, &mut self.files, finder) => at = caller,
                _ => return,
            }
            frames.push(at.address(), (start.pointers)(&start.registers));
        }
    }
}

/// The address spaces of one recording.
#[derive(Default)]
pub(crate) struct Unwinders {
    x86_64: Option<Machine<UnwinderX86_64<Section>, CacheX86_64>>,
    aarch64: Option<Machine<UnwinderAarch64<Section>, CacheAarch64>>,
}

impl Unwinders {
    /// Puts the user stack in `frames`. `space` changes whenever `modules`, latest first,
    /// would. `None` if the sample lacks the registers, as those of kernel threads do.
    pub fn unwind<'a>(
        &mut self,
        symbolizer: &Symbolizer,
        space: u64,
        modules: impl Iterator<Item = LoadedModule<'a>>,
        state: &UserState<'_>,
        frames: &mut Unwound,
    ) -> Option<()> {
        frames.addresses.clear();
        frames.frame_pointers.clear();
        frames.stack_pointers.clear();
        panics::catch(|| self.walk(symbolizer.finder(), space, modules, state, frames))?
    }

    fn walk<'a>(
        &mut self,
        finder: &Finder,
        space: u64,
        modules: impl Iterator<Item = LoadedModule<'a>>,
        state: &UserState<'_>,
        frames: &mut Unwound,
    ) -> Option<()> {
        let stack = state.stack;
        if state.is_aarch64() {
            let stack_pointer = state.register(register::ARM_SP)?;
            let instruction = state.register(register::ARM_PC)?;
            let registers = UnwindRegsAarch64::new_with_ptr_auth_mask(
                PtrAuthMask(ARM_ADDRESS_MASK),
                state.register(register::ARM_LR)?,
                stack_pointer,
                state.register(register::ARM_FP)?,
            );
            let start = WalkStart {
                instruction,
                stack_pointer,
                registers,
                stack,
                leave_trampoline: |_, _| None,
                pointers: |registers| [registers.sp(), registers.fp()],
            };
            self.aarch64
                .get_or_insert_default()
                .walk(finder, space, modules, start, frames);
        } else if matches!(state.arch, "x86_64" | "amd64" | "") {
            let stack_pointer = state.register(register::X86_SP)?;
            let instruction = state.register(register::X86_IP)?;
            let frame_pointer = state.register(register::X86_BP)?;
            let registers = UnwindRegsX86_64::new(instruction, stack_pointer, frame_pointer);
            let start = WalkStart {
                instruction,
                stack_pointer,
                registers,
                stack,
                leave_trampoline: leave_x86_trampoline,
                pointers: |registers| [registers.sp(), registers.bp()],
            };
            self.x86_64
                .get_or_insert_default()
                .walk(finder, space, modules, start, frames);
        }
        Some(())
    }
}

#[cfg(test)]
mod tests {
    use object::{Object, ObjectSymbol};

    use super::*;
    use crate::symbols::SymbolOptions;

    const WITH_INDEX: &str = "-Wl,--eh-frame-hdr";
    const WITHOUT_INDEX: &str = "-Wl,--no-eh-frame-hdr";
    const WITHOUT_FRAME_POINTERS: &str = "
        leaf: .cfi_startproc; sub sp, sp, 16; .cfi_def_cfa_offset 16; in_leaf: nop; .cfi_endproc
        mid: .cfi_startproc; str x30, [sp, -32]!; .cfi_def_cfa_offset 32; .cfi_offset x30, -32
            bl leaf; in_mid: nop; .cfi_endproc
        .globl _start; _start: .cfi_startproc; .cfi_undefined x30; bl mid; in_start: nop; \
                                          .cfi_endproc";

    /// The stack's addresses as they should unwind, and as they do. `path` replaces the binary's.
    fn unwind_made_stack(source: &str, link_flag: &str, path: Option<&str>) -> [Vec<u64>; 2] {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("a.s"), source).unwrap();
        let flags = "-target aarch64-linux-gnu -nostdlib -shared -fuse-ld=lld \
                     -Wl,--build-id=0x0123456789ab a.s -o a.so";
        let mut clang = std::process::Command::new("clang-19");
        assert!(
            clang
                .args(flags.split(' '))
                .arg(link_flag)
                .current_dir(&folder)
                .status()
                .unwrap()
                .success()
        );
        let binary = Binary::open(&folder.path().join("a.so")).unwrap();
        let loaded = |address| 0x7f00_0000_0000 + address;
        let label = |name| {
            loaded(
                binary
                    .object()
                    .unwrap()
                    .symbol_by_name(name)
                    .unwrap()
                    .address(),
            )
        };
        let expected = ["in_leaf", "in_mid", "in_start"].map(label);

        let signature = 0x2a << 48;
        let registers = [0, expected[1], 0x8000, expected[0]]
            .map(u64::to_le_bytes)
            .concat();
        let stack = [1, 1, expected[2] | signature, 1, 1, 1]
            .map(u64::to_le_bytes)
            .concat();
        let state = UserState {
            arch: "aarch64",
            register_mask: 0xf << 29,
            registers: &registers,
            stack: &stack,
        };
        let code = binary.segments[0];
        let start = loaded(code.address);
        let module = LoadedModule {
            file: None,
            start,
            end: start + code.size,
            offset: code.offset,
            path: path.or(binary.path.to_str()).unwrap(),
            build_id: "0123456789ab",
        };
        let options = SymbolOptions {
            offline: true,
            ..Default::default()
        };
        let symbolizer = Symbolizer::new(&options).unwrap();
        let mut frames = Unwound::default();
        Unwinders::default().unwind(&symbolizer, 1, [module].into_iter(), &state, &mut frames);
        [expected.to_vec(), frames.addresses]
    }

    #[test]
    #[ignore = "needs clang-19 and lld-19"]
    fn an_aarch64_stack_unwinds_with_its_binary_and_keeps_its_first_frame_without() {
        let [expected, found] = unwind_made_stack(WITHOUT_FRAME_POINTERS, WITH_INDEX, None);
        assert_eq!(found, expected);
        let [expected, found] =
            unwind_made_stack(WITHOUT_FRAME_POINTERS, WITH_INDEX, Some("/absent.so"));
        assert_eq!(found, expected[..1]);
    }

    #[test]
    #[ignore = "needs clang-19 and lld-19"]
    fn a_rule_is_run_unless_it_could_loop() {
        // The frame's address is given by a program: a jump, then the stack pointer plus 16.
        let with_jump = |distance: &str| {
            let rule = format!(".cfi_escape 0x0f, 5, 0x2f, {distance}, 0x8f, 16");
            WITHOUT_FRAME_POINTERS.replace(".cfi_def_cfa_offset 16", &rule)
        };
        for (section, link_flag) in [
            (".eh_frame", WITH_INDEX),
            (".eh_frame", WITHOUT_INDEX),
            (".debug_frame", WITHOUT_INDEX),
        ] {
            let unwind = |distance| {
                let source = format!(".cfi_sections {section}\n{}", with_jump(distance));
                unwind_made_stack(&source, link_flag, None)
            };
            let [expected, found] = unwind("0, 0");
            assert_eq!(found, expected, "{section}");
            let [expected, found] = unwind("0xfd, 0xff");
            assert_eq!(found, expected[..1], "{section}");
        }
    }
}
