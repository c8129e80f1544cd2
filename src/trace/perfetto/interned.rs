//! What a sequence of packets shares: its defaults, and the names, modules and stacks that it refers
//! to by id.

use foldhash::HashMap;

use super::proto::{Interned, InternedFrame, InternedModule, InternedText, Sampler};

type Texts = HashMap<u64, Vec<u8>>;

/// What the packets of a sequence depend on.
pub(super) struct SequenceContext {
    pub instance: u16,
    /// The number of its tables.
    pub interned: usize,
    pub sampler: Option<Sampler>,
    pub clock: Option<u32>,
}

/// Those of one sequence, until it starts afresh.
#[derive(Default)]
pub(super) struct InternedTables {
    pub function_names: Texts,
    pub build_ids: Texts,
    pub path_parts: Texts,
    pub kernel_symbols: Texts,
    pub modules: HashMap<u64, InternedModule>,
    pub frames: HashMap<u64, InternedFrame>,
    pub stacks: HashMap<u64, Vec<u64>>,
}

impl InternedTables {
    pub fn add(&mut self, more: Interned) {
        let by_id = |texts: Vec<InternedText>| {
            texts
                .into_iter()
                .map(|text| (text.id(), text.text.unwrap_or_default()))
        };
        self.function_names.extend(by_id(more.function_name));
        self.build_ids.extend(by_id(more.build_id));
        self.path_parts.extend(by_id(more.path_part));
        self.kernel_symbols.extend(by_id(more.kernel_symbol));
        self.modules
            .extend(more.module.into_iter().map(|module| (module.id(), module)));
        self.frames
            .extend(more.frame.into_iter().map(|frame| (frame.id(), frame)));
        self.stacks.extend(
            more.stack
                .into_iter()
                .map(|stack| (stack.id(), stack.frame_id)),
        );
    }
}
