//! Which module was at which address of each process, at each moment of a trace.

use std::ops::Range;

use foldhash::HashSet;
use hashbrown::HashMap;
use indexmap::IndexSet;

use super::ProcessId;
use crate::util::intern::id;

id!(pub(crate) ImageId => PlacedImage);

/// Counts the changes to all address spaces. A stack keeps the version at which it was taken,
/// so it can be resolved once the whole trace, and so every module, is known.
pub(super) type Version = u32;

/// A module in one address space.
#[derive(Clone, Debug, Default)]
pub(super) struct Image {
    pub start: u64,
    pub end: u64,
    pub file: ImageFile,
}

/// What is the same wherever a module is mapped. A trace can have millions of images of few files.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct ImageFile {
    /// Where the image starts in it.
    pub offset: u64,
    pub path: String,
    pub build_id: String,
    /// Tells apart files that have one path and no build id; otherwise 0.
    pub inode: u64,
    /// Where the linker wrote its PDB; empty if unknown.
    pub debug_path: String,
}

#[derive(Debug)]
pub(crate) struct PlacedImage {
    addresses: Range<u64>,
    file: u32,
    unloaded_at: Version,
}

#[derive(Debug)]
struct Placement {
    image: ImageId,
    from: Version,
    /// The last version in which this or an earlier image of its [`Slot`] is unloaded, once
    /// sorted.
    latest_unload: Version,
}

/// A range of addresses, and the images that have had exactly that range. A plug-in or a page of
/// JIT code can be mapped at one place many thousands of times.
#[derive(Debug)]
struct Slot {
    addresses: Range<u64>,
    /// The highest end among this slot and those that start before it.
    reach: u64,
    /// The oldest first.
    placements: Range<usize>,
}

#[derive(Debug, Default)]
struct Space {
    placements: Vec<Placement>,
    /// By address. Empty until sorted.
    slots: Vec<Slot>,
    version: Version,
    /// The space that this one was copied from, and when.
    parent: Option<(ProcessId, Version)>,
    /// When it was emptied for a new program.
    execs: Vec<Version>,
}

/// The spaces of all processes. `None` is the kernel's, which every process sees.
#[derive(Debug, Default)]
pub(super) struct Spaces {
    images: Vec<PlacedImage>,
    files: IndexSet<ImageFile, foldhash::fast::RandomState>,
    /// The image for kernel addresses that no other has. On Arm, Linux's modules lie below it.
    pub kernel: Option<ImageId>,
    spaces: HashMap<Option<ProcessId>, Space>,
    version: Version,
    kernel_version: Version,
}

/// A fork of a fork of a fork that never runs a new program is rare beyond a few levels.
const MAX_INHERITANCE: usize = 64;

impl Spaces {
    fn change(&mut self, owner: Option<ProcessId>) -> &mut Space {
        self.version += 1;
        if owner.is_none() {
            self.kernel_version = self.version;
        }
        let space = self.spaces.entry(owner).or_default();
        space.version = self.version;
        space
    }

    /// Adds an image from now on, or from the start of the trace. A later one hides an earlier.
    pub fn load(&mut self, owner: Option<ProcessId>, image: Image, since_start: bool) -> ImageId {
        let id = ImageId::new(self.images.len());
        let space = self.change(owner);
        let from = if since_start { 0 } else { space.version };
        space.placements.push(Placement {
            image: id,
            from,
            latest_unload: Version::MAX,
        });
        let file = self.files.insert_full(image.file).0 as u32;
        self.images.push(PlacedImage {
            addresses: image.start..image.end,
            file,
            unloaded_at: Version::MAX,
        });
        id
    }

    pub fn image(&self, id: ImageId) -> (Range<u64>, &ImageFile) {
        let image = &self.images[id];
        (image.addresses.clone(), &self.files[image.file as usize])
    }

    /// Changes the file of this image alone.
    pub fn edit_file(&mut self, id: ImageId, edit: impl FnOnce(&mut ImageFile)) {
        let mut file = self.image(id).1.clone();
        edit(&mut file);
        self.images[id].file = self.files.insert_full(file).0 as u32;
    }

    pub fn edit_all_files(&mut self, edit: impl Fn(&mut ImageFile)) {
        let mut numbers = Vec::new();
        for mut file in std::mem::take(&mut self.files) {
            edit(&mut file);
            numbers.push(self.files.insert_full(file).0 as u32);
        }
        self.images
            .iter_mut()
            .for_each(|image| image.file = numbers[image.file as usize]);
    }

    pub fn unload(&mut self, owner: Option<ProcessId>, image: ImageId) {
        self.images[image].unloaded_at = self.change(owner).version;
    }

    /// The child sees the parent's space as it was at this [version](Self::latest).
    pub fn fork(&mut self, parent: ProcessId, version: Version, child: ProcessId) {
        self.change(Some(child)).parent = Some((parent, version));
    }

    pub fn exec(&mut self, process: ProcessId) {
        let space = self.change(Some(process));
        space.execs.push(space.version);
    }

    pub fn latest(&self) -> Version {
        self.version
    }

    /// The last change that this process can see.
    pub fn version(&self, process: Option<ProcessId>) -> Version {
        self.spaces
            .get(&process)
            .map_or(0, |space| space.version)
            .max(self.kernel_version)
    }

    /// The spaces that a process sees, its own first, each with the versions that count in it.
    fn lineage(
        &self,
        process: Option<ProcessId>,
        version: Version,
    ) -> impl Iterator<Item = (&Space, Version, Version)> {
        let mut next = Some((process, version));
        std::iter::from_fn(move || {
            let (owner, version) = next.take()?;
            let space = self.spaces.get(&owner)?;
            let exec = space.execs[..space.execs.partition_point(|&exec| exec <= version)]
                .last()
                .copied();
            next = space
                .parent
                .filter(|_| exec.is_none())
                .map(|(parent, version)| (Some(parent), version));
            Some((space, exec.unwrap_or(0), version))
        })
        .take(MAX_INHERITANCE)
    }

    fn is_present(&self, placement: &Placement, oldest: Version, version: Version) -> bool {
        (oldest..=version).contains(&placement.from)
            && version < self.images[placement.image].unloaded_at
    }

    /// What a process has mapped now, the latest first.
    pub fn current(&self, process: ProcessId) -> impl Iterator<Item = (Range<u64>, &ImageFile)> {
        self.lineage(Some(process), self.version)
            .flat_map(move |(space, oldest, version)| {
                let present = space
                    .placements
                    .iter()
                    .rev()
                    .filter(move |placement| self.is_present(placement, oldest, version));
                present.map(|placement| self.image(placement.image))
            })
    }

    /// Prepares for [`Self::find`] in these processes, after the last change.
    pub fn sort(&mut self, processes: impl Iterator<Item = Option<ProcessId>>) {
        let mut wanted = HashSet::from_iter([None]);
        for mut owner in processes {
            while wanted.insert(owner) {
                owner = self
                    .spaces
                    .get(&owner)
                    .and_then(|space| space.parent)
                    .map(|(parent, _)| parent);
            }
        }
        let range = |placement: &Placement| {
            let addresses = &self.images[placement.image].addresses;
            (addresses.start, addresses.end)
        };
        self.spaces.retain(|owner, _| wanted.contains(owner));
        for Space {
            placements, slots, ..
        } in self.spaces.values_mut()
        {
            placements.sort_unstable_by_key(|placement| {
                (range(placement), placement.from, placement.image)
            });
            for run in placements.chunk_by_mut(|a, b| range(a) == range(b)) {
                let mut latest_unload = 0;
                for placement in &mut *run {
                    latest_unload = self.images[placement.image].unloaded_at.max(latest_unload);
                    placement.latest_unload = latest_unload;
                }
                let (start, end) = range(&run[0]);
                let (reach, first) = slots
                    .last()
                    .map_or((0, 0), |slot| (slot.reach, slot.placements.end));
                slots.push(Slot {
                    addresses: start..end,
                    reach: reach.max(end),
                    placements: first..first + run.len(),
                });
            }
        }
    }

    /// The latest of a slot's placements that is there at `version`.
    fn occupant<'a>(
        &self,
        placements: &'a [Placement],
        oldest: Version,
        version: Version,
    ) -> Option<&'a Placement> {
        let earlier = placements
            [..placements.partition_point(|placement| placement.from <= version)]
            .iter()
            .rev();
        earlier
            .take_while(|placement| placement.from >= oldest && placement.latest_unload > version)
            .find(|placement| self.is_present(placement, oldest, version))
    }

    pub fn find(
        &self,
        process: Option<ProcessId>,
        version: Version,
        address: u64,
    ) -> Option<ImageId> {
        self.lineage(process, version)
            .chain(self.lineage(None, version))
            .find_map(|(space, oldest, version)| {
                let below = space.slots[..space
                    .slots
                    .partition_point(|slot| slot.addresses.start <= address)]
                    .iter()
                    .rev();
                below
                    .take_while(|slot| slot.reach > address)
                    .filter(|slot| slot.addresses.contains(&address))
                    .filter_map(|slot| {
                        self.occupant(&space.placements[slot.placements.clone()], oldest, version)
                    })
                    .max_by_key(|placement| (placement.from, placement.image))
                    .map(|placement| placement.image)
            })
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            ..Default::default()
        })]

        #[test]
        fn an_address_is_in_the_latest_image_loaded_there(
            changes in prop::collection::vec((0..8u8, 0..4u64, 1..4u64), 1..40),
        ) {
            let mut spaces = Spaces::default();
            let process = ProcessId(0);
            let mut present = Vec::new();
            let mut history = Vec::new();
            for (change, start, length) in changes {
                match change {
                    0 => {
                        spaces.exec(process);
                        present.clear();
                    }
                    1..=3 if !present.is_empty() => {
                        let (_, image) = present.remove((start * length) as usize % present.len());
                        spaces.unload(Some(process), image);
                    }
                    _ => {
                        let image = Image { start, end: start + length, ..Image::default() };
                        let image = spaces.load(Some(process), image, false);
                        present.push((start..start + length, image));
                    }
                }
                history.push((spaces.version(Some(process)), present.clone()));
            }
            spaces.sort([Some(process)].into_iter());
            for (version, present) in history {
                for address in 0..7 {
                    let latest = present.iter().rfind(|(range, _)| range.contains(&address));
                    let latest = latest.map(|&(_, image)| image);
                    prop_assert_eq!(spaces.find(Some(process), version, address), latest);
                }
            }
        }
    }
}
