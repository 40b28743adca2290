//! What the writers of all formats share: a buffer that keeps to the limits, and Go's conversions.

use std::{borrow::Cow, fmt, io::Write as _};

use base64::{Engine as _, engine::general_purpose::STANDARD};

use crate::{
    fault::Limit,
    heap::Heap,
    value::{Field, Struct, Time, Value},
};

/// Why a value can't be written.
#[derive(Clone, Copy)]
pub(super) enum Failure {
    Limit(Limit),
    NotFinite,
    Year,
    Character,
    LongKey,
    NilItem,
    ListOfTables,
}

impl From<Limit> for Failure {
    fn from(limit: Limit) -> Self {
        Self::Limit(limit)
    }
}

pub(super) struct Output<'a, 'h> {
    pub(super) heap: &'h Heap<'a>,
    pub(super) bytes: Vec<u8>,
}

impl<'a, 'h> Output<'a, 'h> {
    pub(super) fn new(heap: &'h Heap<'a>) -> Self {
        let bytes = Vec::with_capacity(256);
        Self { heap, bytes }
    }

    pub(super) fn visit(&self, depth: usize) -> Result<(), Limit> {
        self.heap.visit(depth, self.bytes.len())
    }

    /// Charges for looking at each character of `text`, and checks that there is room to copy it.
    pub(super) fn examine(&self, text: &[u8]) -> Result<(), Limit> {
        self.heap.check_room(self.bytes.len() + text.len())?;
        self.heap.step(text.len() / 4)
    }

    /// The text must be short, or have been passed to [`Self::examine`].
    pub(super) fn push(&mut self, text: impl AsRef<[u8]>) {
        self.bytes.extend_from_slice(text.as_ref());
    }

    /// Writes something short, such as a number or an escape.
    pub(super) fn print(&mut self, value: impl fmt::Display) -> Result<(), Limit> {
        self.heap.check_room(self.bytes.len())?;
        // Writing to a vector can't fail.
        let _ = write!(self.bytes, "{value}");
        self.heap.step(2)
    }

    pub(super) fn spaces(&mut self, count: usize) -> Result<(), Limit> {
        let length = self.bytes.len() + count;
        self.heap.check_room(length)?;
        self.bytes.resize(length, b' ');
        self.heap.scan(count)
    }
}

/// Charges for printing a float that is not a small whole number.
pub(super) fn charge_float(heap: &Heap<'_>) -> Result<(), Limit> {
    heap.step(12)
}

/// Returns `number` as an integer if that has the same digits, which is quicker to print.
pub(super) fn small_integer(number: f64) -> Option<i64> {
    let whole = number as i64;
    (number.abs() < 1e15 && (whole as f64).to_bits() == number.to_bits()).then_some(whole)
}

pub(crate) fn base64(heap: &Heap<'_>, bytes: &[u8]) -> Result<String, Limit> {
    heap.check_room(bytes.len().div_ceil(3) * 4)?;
    heap.scan(bytes.len())?;
    Ok(STANDARD.encode(bytes))
}

/// Replaces each byte that is not valid UTF-8 with U+FFFD. Rust would replace a run of them once.
pub(super) fn valid_utf8<'t>(heap: &Heap<'_>, text: &'t [u8]) -> Result<Cow<'t, str>, Limit> {
    if let Ok(text) = str::from_utf8(text) {
        return Ok(Cow::Borrowed(text));
    }
    heap.check_room(text.len() * 3)?;
    heap.step(text.len() / 2)?;
    let mut valid = String::new();
    for chunk in text.utf8_chunks() {
        valid.push_str(chunk.valid());
        valid.extend(chunk.invalid().iter().map(|_| char::REPLACEMENT_CHARACTER));
    }
    Ok(Cow::Owned(valid))
}

pub(super) fn time_text(heap: &Heap<'_>, time: &Time<'_>) -> Result<String, Failure> {
    heap.step(12)?;
    let text = time.rfc3339();
    match text.find('-') {
        Some(4) => Ok(text),
        _ => Err(Failure::Year),
    }
}

pub(super) fn public_fields<'a>(structure: &Struct<'a>) -> impl Iterator<Item = &'a Field<'a>> {
    let fields = structure.fields.iter();
    fields.filter(|field| field.name.starts_with(char::is_uppercase))
}

/// Returns the keys and values that JSON has for a struct.
pub(super) fn json_fields<'a>(
    structure: &Struct<'a>,
) -> impl Iterator<Item = (&'a [u8], Value<'a>)> {
    public_fields(structure)
        .filter(|field| field.json_name.is_none() || field.value.is_true())
        .map(|field| {
            (
                field.json_name.unwrap_or(field.name).as_bytes(),
                field.value,
            )
        })
}
