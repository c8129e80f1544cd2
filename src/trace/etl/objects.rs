//! Reads the records about processes, threads and images.

use crate::trace::address_spaces::ImageFile;
use foldhash::{HashMap, HashSet};

use super::payloads;
use super::records::{EtlRecord, hook};
use crate::trace::address_spaces::{Image, ImageId, Spaces};
use crate::trace::etl::payloads::{IdentityPayload, ImagePayload, ProcessPayload, ThreadPayload};
use crate::trace::{ProcessId, StackId, Tasks};
use crate::util::text::file_name;

const IMAGE_KEY: u8 = 0;
const PDB_IDENTITY: u8 = 36;

/// An image's process id and base address, by which its identity records name it.
type ImageKey = (u32, u64);

/// One part of a build id, and the time of the image record that it belongs to.
type IdPart = (u64, IdentityPayload);

#[derive(Default)]
pub(super) struct Objects {
    pub spaces: Spaces,
    /// Those whose id, if it is listed again as alive, has passed to another.
    ended_processes: HashSet<ProcessId>,
    /// Those whose start is in the trace.
    started_processes: HashSet<ProcessId>,
    loaded: HashMap<(Option<ProcessId>, u64), ImageId>,
    /// When each place's images were listed. An identity may come before or after its image.
    listings: HashMap<ImageKey, Vec<(u64, ImageId)>>,
    pdbs: HashMap<ImageKey, Vec<IdPart>>,
    image_keys: HashMap<ImageKey, Vec<IdPart>>,
    /// The keys that the images' own records give, which is all that an unmerged trace has.
    own_keys: HashMap<ImageId, String>,
}

impl Objects {
    pub fn process(&mut self, hook: u16, record: &EtlRecord<'_>, tasks: &mut Tasks) -> Option<()> {
        let ProcessPayload {
            pid,
            parent_pid,
            name,
            command_line,
        } = ProcessPayload::parse(record)?;
        let id = tasks.process(pid);
        let known = &tasks.processes[id];
        let has_ended = self.ended_processes.contains(&id);
        let has_same_name = known.name.eq_ignore_ascii_case(&name);
        let is_another = if hook == hook::PROCESS_START {
            // One that starts with the trace can be in the first rundown too.
            let is_listed = !has_ended && !self.started_processes.contains(&id);
            !(known.name.is_empty()
                || is_listed && has_same_name && known.command_line == command_line)
        } else {
            // Its own start was lost.
            has_ended && !has_same_name && !name.is_empty()
        };
        if is_another {
            tasks.release_pid(pid);
        }
        let id = tasks.process(pid);
        let process = &mut tasks.processes[id];
        // A late listing of a process that has ended must not rename it.
        if !self.ended_processes.contains(&id) {
            process.name = name;
            process.parent_pid = Some(parent_pid);
            process.command_line = command_line.or(process.command_line.take());
        }
        match hook {
            hook::PROCESS_START => _ = self.started_processes.insert(id),
            hook::PROCESS_END => _ = self.ended_processes.insert(id),
            _ => {}
        }
        Some(())
    }

    /// A thread keeps its id after its End record, as it is switched a few more times.
    pub fn thread(&mut self, hook: u16, record: &EtlRecord<'_>, tasks: &mut Tasks) -> Option<()> {
        let ThreadPayload { pid, tid, name } = ThreadPayload::parse(hook, record)?;
        let known = tasks.busy_thread(tid)?;
        let process = tasks.process(pid);
        let owner = tasks.threads[known].process;
        let moved = owner.is_some_and(|owner| tasks.processes[owner].pid != Some(pid));
        if moved
            || (hook == hook::THREAD_START && (owner.is_some() || tasks.threads[known].has_ended))
        {
            tasks.release_tid(tid);
        }
        let thread = tasks.thread(tid);
        tasks.threads[thread].process.get_or_insert(process);
        tasks.rename(thread, name.as_bytes());
        match hook {
            // The header names the thread that started it.
            hook::THREAD_START => {
                let starter = record
                    .tid
                    .filter(|&starter| starter != tid)
                    .and_then(|tid| tasks.busy_thread(tid));
                tasks.threads[thread].starter =
                    starter.map(|starter| (starter, StackId::default()));
            }
            hook::THREAD_END => tasks.threads[thread].has_ended = true,
            _ => {}
        }
        Some(())
    }

    pub fn image(&mut self, hook: u16, record: &EtlRecord<'_>, tasks: &mut Tasks) -> Option<()> {
        let ImagePayload {
            start,
            size,
            pid,
            time_stamp,
            path,
        } = ImagePayload::parse(record)?;
        let owner = (pid != 0 && !record.is_kernel_address(start)).then(|| tasks.process(pid));
        let is_load = matches!(hook, hook::IMAGE_LOAD | hook::IMAGE_LOAD_IN_OWN_GROUP);
        let same_file = |image: &ImageId| {
            file_name(&self.spaces.image(*image).1.path).eq_ignore_ascii_case(file_name(&path))
        };
        let image = match self.loaded.get(&(owner, start)).copied().filter(same_file) {
            Some(image) if !is_load => image,
            _ => self.spaces.load(
                owner,
                Image {
                    start,
                    end: start.saturating_add(size),
                    file: ImageFile {
                        path,
                        ..ImageFile::default()
                    },
                },
                !is_load,
            ),
        };
        if time_stamp != 0 {
            self.own_keys
                .insert(image, payloads::image_key(time_stamp, size));
        }
        self.listings
            .entry((pid, start))
            .or_default()
            .push((record.ticks, image));
        if hook == hook::IMAGE_UNLOAD {
            self.spaces.unload(owner, image);
            self.loaded.remove(&(owner, start));
        } else {
            self.loaded.insert((owner, start), image);
        }
        Some(())
    }

    pub fn identity(&mut self, opcode: u8, record: &EtlRecord<'_>) -> Option<()> {
        let (parts, identity) = match opcode {
            IMAGE_KEY => (&mut self.image_keys, IdentityPayload::of_image(record)?),
            PDB_IDENTITY => (&mut self.pdbs, IdentityPayload::of_pdb(record)?),
            _ => return None,
        };
        parts
            .entry((identity.pid, identity.start))
            .or_default()
            .push((record.ticks, identity));
        Some(())
    }

    /// The address spaces, with each image's build id filled in.
    pub fn into_spaces(mut self) -> Spaces {
        let own_keys = self
            .own_keys
            .iter()
            .map(|(&image, key)| (image, ["/", key]));
        let mut parts: HashMap<ImageId, [&str; 2]> = own_keys.collect();
        for (part, identities) in [&self.pdbs, &self.image_keys].into_iter().enumerate() {
            for (image_key, identities) in identities {
                let Some(listings) = self.listings.get(image_key) else {
                    continue;
                };
                let only_image = listings
                    .iter()
                    .all(|listing| listing.1 == listings[0].1)
                    .then_some(listings[0].1);
                for (ticks, identity) in identities {
                    let listed_then = listings
                        .binary_search_by_key(ticks, |listing| listing.0)
                        .ok()
                        .map(|at| listings[at].1);
                    if let Some(image) = listed_then.or(only_image) {
                        parts.entry(image).or_insert(["/", ""])[part] = &identity.key;
                        if !identity.path.is_empty() {
                            self.spaces.edit_file(image, |file| {
                                file.debug_path.clone_from(&identity.path)
                            });
                        }
                    }
                }
            }
        }
        for (image, [pdb, key]) in parts {
            self.spaces
                .edit_file(image, |file| file.build_id = format!("{pdb}/{key}"));
        }
        self.spaces
    }
}
