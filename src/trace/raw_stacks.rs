//! Interns stacks of addresses while a trace is read, and turns them into locations at its end.

use std::hash::{Hash, Hasher};

use hashbrown::HashMap;
use indexmap::IndexSet;

use super::address_spaces::{ImageId, Spaces, Version};
use super::{ProcessId, StackId, Trace};
use crate::profile::{Code, Line, LocationId, LocationRow, MappingId, MappingRow};
use crate::symbols::SymbolFrame;
use crate::util::intern::Slices;

/// The kernel or the user part of a stack. The default is empty.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct StackHalf(u32);

/// Marks a half whose frames the trace gives later.
const PROMISED: u32 = 1 << 31;

impl StackHalf {
    pub fn is_empty(self) -> bool {
        self.0 == 0
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct RawStack {
    pub process: Option<ProcessId>,
    pub version: Version,
    pub kernel: StackHalf,
    pub user: StackHalf,
    /// The callers of those.
    pub named: Option<NamedFrames>,
}

/// Each event's stack is hashed, and four numbers take one step where the fields take three.
impl Hash for RawStack {
    fn hash<H: Hasher>(&self, state: &mut H) {
        let process = self.process.map_or(u32::MAX, |process| process.0);
        (process, self.version, self.kernel, self.user).hash(state);
        if let Some(named) = self.named {
            named.hash(state);
        }
    }
}

/// Frames that have names and no addresses.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct NamedFrames(u32);

pub(super) struct RawStacks {
    halves: Slices<u64>,
    promises: Vec<StackHalf>,
    named: IndexSet<Vec<SymbolFrame>, foldhash::fast::RandomState>,
    stacks: Vec<RawStack>,
    ids: HashMap<RawStack, StackId>,
    first_id: StackId,
}

impl RawStacks {
    pub fn new(trace: &Trace) -> Self {
        let first_id = trace.stacks.next_id();
        Self {
            halves: Slices::default(),
            promises: Vec::new(),
            named: IndexSet::default(),
            stacks: Vec::new(),
            ids: HashMap::default(),
            first_id,
        }
    }

    /// Addresses, innermost first.
    pub fn half(&mut self, addresses: &[u64]) -> StackHalf {
        StackHalf(self.halves.intern(addresses))
    }

    /// Innermost first.
    pub fn named(&mut self, frames: &[SymbolFrame]) -> Option<NamedFrames> {
        let known = self.named.get_index_of(frames);
        let index = known.unwrap_or_else(|| self.named.insert_full(frames.to_vec()).0);
        index.try_into().ok().map(NamedFrames)
    }

    /// A half that stays empty unless it is fulfilled.
    pub fn promise(&mut self) -> StackHalf {
        self.promises.push(StackHalf::default());
        StackHalf((self.promises.len() - 1) as u32 | PROMISED)
    }

    /// `half` may be a promise itself, if it is one that is fulfilled with addresses.
    pub fn fulfil(&mut self, promise: StackHalf, half: StackHalf) {
        self.promises[(promise.0 & !PROMISED) as usize] = half;
    }

    /// Follows promises as far as they are fulfilled.
    fn settle(&self, mut half: StackHalf) -> StackHalf {
        while half.0 & PROMISED != 0 && !self.promises[(half.0 & !PROMISED) as usize].is_empty() {
            half = self.promises[(half.0 & !PROMISED) as usize];
        }
        half
    }

    pub fn addresses(&self, half: StackHalf) -> &[u64] {
        let half = self.settle(half);
        if half.0 & PROMISED == 0 {
            self.halves.get(half.0)
        } else {
            &[]
        }
    }

    pub fn intern(&mut self, stack: RawStack) -> StackId {
        if stack.kernel.is_empty() && stack.user.is_empty() && stack.named.is_none() {
            return StackId::default();
        }
        let stack = RawStack {
            kernel: self.settle(stack.kernel),
            user: self.settle(stack.user),
            ..stack
        };
        let known = self.ids.get(&stack).copied();
        known.unwrap_or_else(|| self.add(stack))
    }

    #[cold]
    fn add(&mut self, stack: RawStack) -> StackId {
        let id = StackId::new(self.first_id.index() + self.stacks.len());
        self.stacks.push(stack);
        self.ids.insert(stack, id);
        id
    }

    /// Gives the trace the frames of every id that was handed out.
    pub fn resolve(self, mut spaces: Spaces, trace: &mut Trace) {
        spaces.sort(self.stacks.iter().map(|stack| stack.process));
        let mut locator = Locator {
            spaces: &spaces,
            mappings: HashMap::default(),
            by_image: HashMap::default(),
            locations: HashMap::default(),
        };
        let mut resolved: HashMap<(Option<ProcessId>, Version, StackHalf), Vec<LocationId>> =
            HashMap::default();
        let mut frames = Vec::new();
        for stack in &self.stacks {
            frames.clear();
            for (half, fallback) in [(stack.kernel, spaces.kernel), (stack.user, None)] {
                let locations = resolved
                    .entry((stack.process, stack.version, self.settle(half)))
                    .or_insert_with(|| {
                        let addresses = self.addresses(half).iter().enumerate();
                        addresses
                            .map(|(depth, &address)| {
                                let image = spaces
                                    .find(stack.process, stack.version, address)
                                    .or(fallback);
                                locator.locate(image, address, depth > 0, &mut trace.code)
                            })
                            .collect()
                    });
                frames.extend_from_slice(locations);
            }
            for frame in stack
                .named
                .iter()
                .flat_map(|named| &self.named[named.0 as usize])
            {
                let line = Line::new(&frame.symbol).at(&frame.file, frame.line.into());
                frames.push(trace.location(None, 0, &[line]));
            }
            trace.stacks.push(&frames);
        }
    }
}

/// A path, a build id, an inode, and the offset and size of what is mapped.
type ModuleFile<'a> = (&'a str, &'a str, u64, u64, u64);

/// Gives a module one mapping, wherever each process loaded it, so that the same code is the
/// same location and is symbolized once.
struct Locator<'a> {
    spaces: &'a Spaces,
    mappings: HashMap<ModuleFile<'a>, MappingId>,
    by_image: HashMap<ImageId, MappingId>,
    locations: HashMap<(Option<MappingId>, u64, bool), LocationId>,
}

impl Locator<'_> {
    fn locate(
        &mut self,
        image: Option<ImageId>,
        mut address: u64,
        is_return_address: bool,
        code: &mut Code,
    ) -> LocationId {
        let mapping = image.map(|image| {
            let mapping = self.mapping(image, code);
            address = address
                .wrapping_sub(self.spaces.image(image).0.start)
                .wrapping_add(code.mappings[mapping].start);
            mapping
        });
        *self
            .locations
            .entry((mapping, address, is_return_address))
            .or_insert_with(|| {
                code.add_location(LocationRow {
                    mapping,
                    address,
                    is_return_address,
                    ..LocationRow::default()
                })
            })
    }

    fn mapping(&mut self, id: ImageId, code: &mut Code) -> MappingId {
        let (addresses, image) = self.spaces.image(id);
        *self.by_image.entry(id).or_insert_with(|| {
            *self
                .mappings
                .entry((
                    &image.path,
                    &image.build_id,
                    image.inode,
                    image.offset,
                    addresses.end - addresses.start,
                ))
                .or_insert_with(|| {
                    let path = code.strings.intern(&image.path);
                    let build_id = code.strings.intern(&image.build_id);
                    let debug_path = code.strings.intern(&image.debug_path);
                    code.add_mapping(MappingRow {
                        inode: image.inode,
                        debug_path,
                        start: addresses.start,
                        limit: addresses.end,
                        offset: image.offset,
                        path,
                        build_id,
                        ..MappingRow::default()
                    })
                })
        })
    }
}
