//! Where a JVM keeps its fields. HotSpot publishes that in two tables, for debuggers.

use foldhash::HashMap;

use crate::record::linux::runtimes::memory::Memory;
use crate::record::linux::tasks::MappedRange;
use crate::symbols::recording::variables;

/// Finding the layout reads no more than this.
const MAX_BYTES_READ: u64 = 64 << 20;
const MAX_TABLE_ROWS: u64 = 8192;
const MAX_NAME_BYTES: u64 = 128;

/// A running JVM. Fields are named as `Class::field`; of several that are parted by `|`, the first
/// that this version has is meant.
pub(super) struct Jvm {
    pub memory: Memory,
    /// 8 for all before 9.
    pub java_version: u64,
    /// A field's offset, or the address of a static one.
    fields: HashMap<String, u64>,
    class_sizes: HashMap<String, u64>,
}

/// One of the published tables. Variables give its address and the layout of its rows.
struct Table<'a> {
    memory: &'a Memory,
    variables: &'a HashMap<String, u64>,
    /// `Struct` or `Type`.
    name: &'a str,
}

impl Table<'_> {
    fn variable(&self, end: &str) -> Option<u64> {
        self.memory.word(
            *self
                .variables
                .get(&format!("gHotSpotVM{}{end}", self.name))?,
            0,
        )
    }

    fn column(&self, name: &str) -> Option<u64> {
        self.variable(&format!("Entry{name}Offset"))
    }

    fn text(&self, row: u64, column: u64) -> Option<String> {
        self.memory
            .c_string(self.memory.pointer(row, column)?, MAX_NAME_BYTES)
    }

    /// The address of each row, and the class that it is about.
    fn rows(&self) -> Option<impl Iterator<Item = (u64, String)>> {
        let (first, stride) = (self.variable("s")?, self.variable("EntryArrayStride")?);
        let class = self.column("TypeName")?;
        let rows =
            (0..MAX_TABLE_ROWS).map(move |index| first.wrapping_add(stride.wrapping_mul(index)));
        Some(rows.map_while(move |row| Some((row, self.text(row, class)?))))
    }

    fn fields(&self) -> Option<HashMap<String, u64>> {
        let [name, is_static, offset, address] =
            ["FieldName", "IsStatic", "Offset", "Address"].map(|name| self.column(name));
        let field = |(row, class)| {
            let column = if self.memory.u32(row, is_static?)? == 0 {
                offset
            } else {
                address
            };
            Some((
                format!("{class}::{}", self.text(row, name?)?),
                self.memory.word(row, column?)?,
            ))
        };
        self.rows()?.map(field).collect()
    }

    fn sizes(&self) -> Option<HashMap<String, u64>> {
        let size = self.column("Size")?;
        self.rows()?
            .map(|(row, class)| Some((class, self.memory.word(row, size)?)))
            .collect()
    }
}

impl Jvm {
    pub fn find(pid: u32, modules: &[MappedRange]) -> Option<Self> {
        let memory = Memory::open(pid, MAX_BYTES_READ)?;
        let variables = modules
            .iter()
            .find_map(|module| variables(&module.as_module(pid), &["gHotSpotVM"]))?;
        let table = |name| Table {
            memory: &memory,
            variables: &variables,
            name,
        };
        let mut jvm = Self {
            fields: table("Struct").fields()?,
            class_sizes: table("Type").sizes()?,
            java_version: 8,
            memory,
        };
        // Before Java 9, HotSpot had numbers of its own.
        if jvm.has("Abstract_VM_Version::_vm_security_version") {
            jvm.java_version = jvm.u32(0, "Abstract_VM_Version::_vm_major_version")?;
        }
        Some(jvm)
    }

    pub fn has(&self, field: &str) -> bool {
        self.fields.contains_key(field)
    }

    pub fn size_of(&self, class: &str) -> Option<u64> {
        self.class_sizes.get(class).copied()
    }

    /// That of an object's field. A static field's object is 0.
    pub fn address(&self, object: u64, field: &str) -> Option<u64> {
        object.checked_add(*field.split('|').find_map(|name| self.fields.get(name))?)
    }

    pub fn pointer(&self, object: u64, field: &str) -> Option<u64> {
        self.memory.pointer(self.address(object, field)?, 0)
    }

    pub fn static_pointer(&self, field: &str) -> Option<u64> {
        self.pointer(0, field)
    }

    pub fn u32(&self, object: u64, field: &str) -> Option<u64> {
        self.memory
            .u32(self.address(object, field)?, 0)
            .map(u64::from)
    }

    pub fn u16(&self, object: u64, field: &str) -> Option<u64> {
        self.memory
            .u16(self.address(object, field)?, 0)
            .map(u64::from)
    }
}
