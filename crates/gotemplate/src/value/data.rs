//! A value, and the lists, maps and structs that contain other values.

use std::{
    cell::{Cell, Ref, RefCell},
    ptr,
};

use super::{read_log::ReadLog, time::Time, version::Version};
use crate::{fault::Limit, heap::Heap};

#[derive(Clone, Copy)]
pub enum Value<'a> {
    /// No value at all, which prints as `<no value>`. Reading a field of it gives `Missing` again.
    /// A pipeline turns `Nil` into this.
    Missing,
    /// A null, or what a map has for a missing key. Reading a field of it fails.
    Nil,
    Bool(bool),
    Int(i64, IntType),
    Float(f64),
    /// A Go string, which need not be UTF-8.
    Str(&'a [u8]),
    /// A `[]byte`.
    Bytes(&'a [u8]),
    List(List<'a>),
    Map(Map<'a>),
    Struct(&'a Struct<'a>),
    Time(&'a Time<'a>),
    Version(&'a Version<'a>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum IntType {
    Int,
    Int64,
    Uint8,
    /// The `i64` has the number's bits.
    Uint64,
    /// A number of nanoseconds.
    Duration,
    Month,
    Weekday,
}

impl IntType {
    /// Returns the number that `bits` stands for in this type.
    pub(crate) fn widen(self, bits: i64) -> i128 {
        match self {
            Self::Uint64 => bits.cast_unsigned().into(),
            _ => bits.into(),
        }
    }
}

impl<'a> Value<'a> {
    pub const fn int(number: i64) -> Self {
        Self::Int(number, IntType::Int)
    }

    pub const fn int64(number: i64) -> Self {
        Self::Int(number, IntType::Int64)
    }

    pub const fn text(text: &'a str) -> Self {
        Self::Str(text.as_bytes())
    }

    /// Returns whether this is either kind of nil.
    pub(crate) fn is_nil(self) -> bool {
        matches!(self, Self::Missing | Self::Nil)
    }

    /// Returns whether `if` takes its first branch for this value.
    pub(crate) fn is_true(self) -> bool {
        match self {
            Self::Missing | Self::Nil => false,
            Self::Bool(flag) => flag,
            Self::Int(number, _) => number != 0,
            Self::Float(number) => number != 0.0,
            Self::Str(text) | Self::Bytes(text) => !text.is_empty(),
            Self::List(list) => !list.items().is_empty(),
            Self::Map(map) => !map.is_empty(),
            Self::Struct(_) | Self::Time(_) | Self::Version(_) => true,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ListType {
    Any,
    Strings,
    Ints,
    /// What `chunk` returns.
    Lists,
    /// An array of tables from TOML.
    Maps,
    /// `.Capabilities.APIVersions`.
    ApiVersions,
}

/// A Go slice.
#[derive(Clone, Copy)]
pub struct List<'a> {
    items: &'a Cell<&'a [Value<'a>]>,
    pub(crate) list_type: ListType,
    /// A nil slice is empty, but is `null` in JSON and YAML.
    pub(crate) is_nil: bool,
}

impl<'a> List<'a> {
    pub(crate) fn items(self) -> &'a [Value<'a>] {
        self.items.get()
    }

    /// Changes the list for everything that refers to it.
    pub(crate) fn replace_items(self, items: &'a [Value<'a>]) {
        self.items.set(items);
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MapType {
    Any,
    /// Its values are strings.
    Strings,
    /// The named type of `.Values`, which has methods.
    Values,
    /// `.Files`, whose values are bytes.
    Files,
}

pub(crate) type Entry<'a> = (&'a [u8], Value<'a>);

/// A reference to a Go map. Copies share the entries, which are sorted by key.
#[derive(Clone, Copy)]
pub struct Map<'a> {
    shared: &'a SharedMap<'a>,
    pub(crate) map_type: MapType,
    /// A nil map is empty, is `null` in JSON and YAML, and can't be added to.
    pub(crate) is_nil: bool,
}

struct SharedMap<'a> {
    entries: RefCell<bumpalo::collections::Vec<'a, Entry<'a>>>,
    log: Cell<Option<&'a ReadLog<'a>>>,
}

impl<'a> SharedMap<'a> {
    fn new(entries: bumpalo::collections::Vec<'a, Entry<'a>>) -> Self {
        Self {
            entries: RefCell::new(entries),
            log: Cell::new(None),
        }
    }
}

impl<'a> Map<'a> {
    /// No map may be changed while the result is held, because two maps may be the same one.
    pub(crate) fn entries(self) -> Ref<'a, [Entry<'a>]> {
        if let Some(log) = self.shared.log.get() {
            log.record_listing();
        }
        self.unlogged_entries()
    }

    pub(crate) fn is_empty(self) -> bool {
        self.shared.entries.borrow().is_empty()
    }

    pub fn get(self, key: impl AsRef<[u8]>) -> Option<Value<'a>> {
        if let Some(log) = self.shared.log.get() {
            log.record_key(key.as_ref());
        }
        let entries = self.shared.entries.borrow();
        Some(entries[search(&entries, key.as_ref()).ok()?].1)
    }

    /// Records all later reads in `log`. A map that already has a log keeps and returns it.
    pub(super) fn log_reads(self, log: &'a ReadLog<'a>) -> &'a ReadLog<'a> {
        let log = self.shared.log.get().unwrap_or(log);
        self.shared.log.set(Some(log));
        log
    }

    /// Works like [`Self::entries`], but doesn't count as a read.
    pub(super) fn unlogged_entries(self) -> Ref<'a, [Entry<'a>]> {
        Ref::map(self.shared.entries.borrow(), |entries| entries.as_slice())
    }

    /// Returns the value, or what Go gives for a missing key.
    pub(crate) fn get_or_zero(self, key: &[u8]) -> Value<'a> {
        self.get(key).unwrap_or(match self.map_type {
            MapType::Any | MapType::Values => Value::Nil,
            MapType::Strings => Value::Str(b""),
            MapType::Files => Value::Bytes(b""),
        })
    }

    pub fn insert(self, heap: &Heap<'a>, key: &'a [u8], value: Value<'a>) -> Result<(), Limit> {
        let mut entries = self.shared.entries.borrow_mut();
        match search(&entries, key) {
            Ok(index) => entries[index].1 = value,
            Err(index) => {
                heap.step(1 + (entries.len() - index) / 16)?;
                if entries.len() == entries.capacity() {
                    let added = entries.len().max(4);
                    heap.charge((entries.len() + added) * size_of::<Entry<'_>>())?;
                    entries.reserve_exact(added);
                }
                entries.insert(index, (key, value));
            }
        }
        Ok(())
    }

    pub(crate) fn remove(self, heap: &Heap<'a>, key: &[u8]) -> Result<(), Limit> {
        let mut entries = self.shared.entries.borrow_mut();
        if let Ok(index) = search(&entries, key) {
            heap.step((entries.len() - index) / 16)?;
            entries.remove(index);
        }
        Ok(())
    }

    /// Returns a new map with the same type and keys, which saves sorting them.
    pub(crate) fn map_values(
        self,
        heap: &Heap<'a>,
        change: impl Fn(Value<'a>) -> Result<Value<'a>, Limit>,
    ) -> Result<Self, Limit> {
        heap.charge(size_of_val(&*self.entries()))?;
        let mut entries = bumpalo::collections::Vec::new_in(heap.arena);
        entries.reserve_exact(self.entries().len());
        for &(key, value) in self.entries().iter() {
            entries.push((key, change(value)?));
        }
        Ok(Self {
            shared: heap.store(SharedMap::new(entries))?,
            map_type: self.map_type,
            is_nil: false,
        })
    }

    /// Returns a reference of another type to the same entries.
    pub fn with_type(self, map_type: MapType) -> Self {
        Self { map_type, ..self }
    }

    pub(crate) fn is_same(self, other: Self) -> bool {
        ptr::eq(self.shared, other.shared)
    }
}

fn search(entries: &[Entry<'_>], key: &[u8]) -> Result<usize, usize> {
    // Most keys differ in their first byte, which saves the call that compares the rest.
    entries.binary_search_by(|(other, _)| {
        (other.first().cmp(&key.first())).then_with(|| (*other).cmp(key))
    })
}

/// A Go struct, or a pointer to one.
#[derive(Clone, Copy)]
pub struct Struct<'a> {
    /// It starts with `*` for a pointer.
    pub(crate) type_name: &'static str,
    pub(crate) fields: &'a [Field<'a>],
    /// The result of a `String` method that needs a pointer to the struct. An action can call it,
    /// but a function receives a copy and prints the fields.
    pub(crate) text: Option<&'a [u8]>,
}

#[derive(Clone, Copy)]
pub(crate) struct Field<'a> {
    pub(crate) name: &'static str,
    /// The key in JSON, which Helm's structs also use to leave out an empty field.
    pub(crate) json_name: Option<&'static str>,
    pub(crate) value: Value<'a>,
}

impl<'a> Struct<'a> {
    pub(crate) fn field(&self, name: &str) -> Option<Value<'a>> {
        let field = self.fields.iter().find(|field| field.name == name)?;
        Some(field.value)
    }
}

impl<'a> Heap<'a> {
    pub fn string(&self, text: impl AsRef<[u8]>) -> Result<Value<'a>, Limit> {
        self.copy(text.as_ref()).map(Value::Str)
    }

    pub fn list(&self, list_type: ListType, items: &[Value<'a>]) -> Result<Value<'a>, Limit> {
        self.step(items.len() / 4)?;
        self.list_of_stored(list_type, self.copy(items)?)
    }

    /// Returns a list that shares its items with another one.
    pub(crate) fn list_of_stored(
        &self,
        list_type: ListType,
        items: &'a [Value<'a>],
    ) -> Result<Value<'a>, Limit> {
        Ok(Value::List(List {
            items: self.store(Cell::new(items))?,
            list_type,
            is_nil: false,
        }))
    }

    pub fn nil_list(&self, list_type: ListType) -> Result<Value<'a>, Limit> {
        Ok(Value::List(List {
            items: self.store(Cell::new(&[][..]))?,
            list_type,
            is_nil: true,
        }))
    }

    /// If a key is repeated, its last value is used.
    pub fn map(
        &self,
        map_type: MapType,
        entries: &[(&'a [u8], Value<'a>)],
    ) -> Result<Map<'a>, Limit> {
        self.charge(size_of_val(entries))?;
        self.step(entries.len() * (1 + entries.len().max(1).ilog2() as usize / 2))?;
        let last_first = entries.iter().rev().copied();
        let mut sorted = bumpalo::collections::Vec::from_iter_in(last_first, self.arena);
        sorted.sort_by_key(|(key, _)| *key);
        sorted.dedup_by_key(|(key, _)| *key);
        Ok(Map {
            shared: self.store(SharedMap::new(sorted))?,
            map_type,
            is_nil: false,
        })
    }

    pub fn nil_map(&self, map_type: MapType) -> Result<Map<'a>, Limit> {
        Ok(Map {
            is_nil: true,
            ..self.map(map_type, &[])?
        })
    }

    pub(crate) fn structure(
        &self,
        type_name: &'static str,
        fields: &[Field<'a>],
        text: Option<&'a [u8]>,
    ) -> Result<Value<'a>, Limit> {
        let fields = self.copy(fields)?;
        Ok(Value::Struct(self.store(Struct {
            type_name,
            fields,
            text,
        })?))
    }
}
