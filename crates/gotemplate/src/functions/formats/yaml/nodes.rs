//! Walks a value, and lays out its lists and maps.

use std::borrow::Cow;

use super::{
    super::output::{
        Failure, Output, base64, charge_float, json_fields, public_fields, small_integer,
        time_text, valid_utf8,
    },
    flavor::Flavor,
    key_order,
    lines::{Lines, Place},
    style::{self, Style},
    through_json,
};
use crate::{
    format::format_float,
    heap::Heap,
    value::{IntType, Map, MapType, Struct, Value, duration_text},
};

/// A longer key gets a line of its own, which starts with `?`.
const MAX_INLINE_KEY_BYTES: usize = 128;
const BINARY_LINE_BYTES: usize = 70;

pub(crate) fn write<'a>(
    heap: &Heap<'a>,
    value: Value<'a>,
    flavor: Flavor,
) -> Result<Vec<u8>, Failure> {
    let mut writer = Writer {
        heap,
        lines: Lines::new(Output::new(heap)),
        flavor,
        entries: Vec::new(),
    };
    let root = Position {
        after: After::Nothing,
        indent: 0,
        depth: 0,
    };
    writer.value(value, root)?;
    writer.lines.start_line(0)?;
    Ok(writer.lines.out.bytes)
}

/// What precedes a value on its line.
#[derive(Clone, Copy, PartialEq)]
enum After {
    Nothing,
    /// A key and its colon. A list or a map starts on the next line.
    Key,
    /// A `-`, `?` or `:` that starts the line. A list or a map starts on the same line.
    Indicator,
}

#[derive(Clone, Copy)]
struct Position {
    after: After,
    /// The indentation of the list or map that contains the value.
    indent: usize,
    depth: usize,
}

impl Position {
    fn child(self, after: After, indent: usize) -> Self {
        let depth = self.depth + 1;
        Self {
            after,
            indent,
            depth,
        }
    }

    fn inner_indent(self) -> usize {
        match self.after {
            After::Nothing => 0,
            After::Key | After::Indicator => self.indent + 2,
        }
    }
}

/// A string that is ready to be written.
struct Scalar<'t> {
    text: Cow<'t, str>,
    style: Style,
    is_binary: bool,
    is_one_line: bool,
}

struct Writer<'a, 'h> {
    heap: &'h Heap<'a>,
    lines: Lines<'a, 'h>,
    flavor: Flavor,
    /// The sorted entries of each unfinished map. Sharing one vector saves allocations.
    entries: Vec<(&'a [u8], Value<'a>)>,
}

impl<'a> Writer<'a, '_> {
    fn value(&mut self, value: Value<'a>, at: Position) -> Result<(), Failure> {
        self.lines.out.visit(at.depth)?;
        let (heap, is_pretty) = (self.heap, self.flavor == Flavor::Pretty);
        match value {
            Value::Missing | Value::Nil => self.word("null", at),
            Value::List(list) if list.is_nil && !is_pretty => self.word("null", at),
            Value::Map(map) if map.is_nil && !is_pretty => self.word("null", at),
            Value::Bool(flag) => self.word(if flag { "true" } else { "false" }, at),
            Value::Int(nanoseconds, IntType::Duration) if is_pretty => {
                self.string(duration_text(nanoseconds).as_bytes(), at)
            }
            Value::Int(bits, int_type) => self.integer(int_type.widen(bits), at),
            Value::Float(number) => self.float(number, at),
            Value::Str(text) => self.string(text, at),
            Value::Bytes(bytes) if is_pretty => {
                self.list(bytes.iter().map(|byte| Value::int((*byte).into())), at)
            }
            Value::Bytes(bytes) => self.string(base64(heap, bytes)?.as_bytes(), at),
            Value::Time(time) if is_pretty => self.word(&time_text(heap, time)?, at),
            Value::Time(time) => self.string(time_text(heap, time)?.as_bytes(), at),
            Value::Version(version) => self.string(version.to_string().as_bytes(), at),
            Value::List(list) => self.list(list.items().iter().copied(), at),
            Value::Map(map) => self.map(map, at),
            Value::Struct(structure) => self.structure(structure, at),
        }
    }

    fn separate(&mut self, at: Position) {
        if at.after != After::Nothing {
            self.lines.out.push(" ");
        }
    }

    fn word(&mut self, word: &str, at: Position) -> Result<(), Failure> {
        self.separate(at);
        self.lines.out.push(word);
        Ok(())
    }

    fn integer(&mut self, number: i128, at: Position) -> Result<(), Failure> {
        self.separate(at);
        Ok(self.lines.out.print(number)?)
    }

    fn float(&mut self, number: f64, at: Position) -> Result<(), Failure> {
        if self.flavor == Flavor::Standard
            && let Some(whole) = small_integer(number)
        {
            return self.integer(whole.into(), at);
        }
        charge_float(self.heap)?;
        match number {
            _ if self.flavor == Flavor::Standard => self.word(&through_json::float(number)?, at),
            f64::INFINITY => self.word(".inf", at),
            f64::NEG_INFINITY => self.word("-.inf", at),
            _ if number.is_nan() => self.word(".nan", at),
            _ => self.word(&format_float(number, 'g', None), at),
        }
    }

    fn string(&mut self, text: &[u8], at: Position) -> Result<(), Failure> {
        let scalar = self.prepare(text)?;
        self.separate(at);
        self.scalar(&scalar, at.indent, true)
    }

    fn prepare<'t>(&self, bytes: &'t [u8]) -> Result<Scalar<'t>, Failure> {
        self.lines.out.examine(bytes)?;
        self.heap.step(2)?;
        let is_simple = style::is_simple(bytes);
        let text = match str::from_utf8(bytes) {
            Ok(text) if is_simple || self.flavor == Flavor::Pretty => Cow::Borrowed(text),
            Err(_) if self.flavor == Flavor::Pretty => return self.binary(bytes),
            _ => through_json::string(self.heap, bytes)?,
        };
        Ok(Scalar {
            style: style::choose(&text, is_simple, self.flavor),
            is_binary: false,
            is_one_line: is_simple || !text.contains(style::is_break),
            text,
        })
    }

    fn binary<'t>(&self, bytes: &[u8]) -> Result<Scalar<'t>, Failure> {
        let mut text = base64(self.heap, bytes)?;
        let mut style = Style::Plain;
        if text.len() >= BINARY_LINE_BYTES {
            let starts = (0..text.len()).step_by(BINARY_LINE_BYTES);
            let line = |start: usize| &text[start..text.len().min(start + BINARY_LINE_BYTES)];
            text = starts.flat_map(|start| [line(start), "\n"]).collect();
            style = Style::Literal;
        }
        Ok(Scalar {
            text: Cow::Owned(text),
            style,
            is_binary: true,
            is_one_line: style == Style::Plain,
        })
    }

    fn scalar(&mut self, scalar: &Scalar<'_>, indent: usize, folds: bool) -> Result<(), Failure> {
        if scalar.is_binary {
            self.lines.out.push("!!binary ");
        }
        let place = Place {
            indent: indent + 2,
            folds: folds && self.flavor == Flavor::Standard,
        };
        Ok(self.lines.string(&scalar.text, scalar.style, place)?)
    }

    /// Moves to where an item of the list, or an entry of the map, at `at` starts.
    fn start_member(&mut self, is_first: bool, indent: usize, at: Position) -> Result<(), Failure> {
        if is_first && at.after == After::Indicator {
            self.separate(at);
            return Ok(());
        }
        Ok(self.lines.start_line(indent)?)
    }

    fn list(
        &mut self,
        items: impl ExactSizeIterator<Item = Value<'a>>,
        at: Position,
    ) -> Result<(), Failure> {
        if items.len() == 0 {
            return self.word("[]", at);
        }
        let indent = match (at.after, self.flavor) {
            (After::Key, Flavor::Standard) => at.indent,
            _ => at.inner_indent(),
        };
        for (index, item) in items.enumerate() {
            self.start_member(index == 0, indent, at)?;
            self.lines.out.push("-");
            self.value(item, at.child(After::Indicator, indent))?;
        }
        Ok(())
    }

    fn map(&mut self, map: Map<'a>, at: Position) -> Result<(), Failure> {
        let (heap, start) = (self.heap, self.entries.len());
        let entries = map.entries();
        heap.check_room(size_of_val(&*self.entries) + size_of_val(&*entries))?;
        self.entries.extend_from_slice(&entries);
        if self.flavor == Flavor::Standard {
            self.convert_keys(start)?;
        }
        key_order::sort(heap, &mut self.entries[start..], self.flavor)?;
        self.write_entries(start, at)
    }

    /// Gives the entries from `start` on the keys that they have after passing through JSON.
    fn convert_keys(&mut self, start: usize) -> Result<(), Failure> {
        let mut is_changed = false;
        for (key, _) in &mut self.entries[start..] {
            self.heap.step(1 + key.len() / 8)?;
            through_json::check_key(key)?;
            if !key.is_ascii()
                && let Cow::Owned(valid) = valid_utf8(self.heap, key)?
            {
                *key = self.heap.copy(valid.as_bytes())?;
                is_changed = true;
            }
        }
        if is_changed {
            // Keys that differed may now be the same.
            let distinct = self.heap.map(MapType::Any, &self.entries[start..])?;
            self.entries.truncate(start);
            self.entries.extend_from_slice(&distinct.entries());
        }
        Ok(())
    }

    fn structure(&mut self, structure: &Struct<'a>, at: Position) -> Result<(), Failure> {
        let start = self.entries.len();
        if self.flavor == Flavor::Standard {
            self.entries.extend(json_fields(structure));
            key_order::sort(self.heap, &mut self.entries[start..], self.flavor)?;
        } else {
            for field in public_fields(structure) {
                let key = self.heap.copy(field.name.to_lowercase().as_bytes())?;
                self.entries.push((key, field.value));
            }
        }
        self.write_entries(start, at)
    }

    /// Writes the entries from `start` on as a map, and removes them.
    fn write_entries(&mut self, start: usize, at: Position) -> Result<(), Failure> {
        if start == self.entries.len() {
            return self.word("{}", at);
        }
        let indent = at.inner_indent();
        for index in start..self.entries.len() {
            let (key, value) = self.entries[index];
            self.start_member(index == start, indent, at)?;
            let after = self.key(key, indent)?;
            self.value(value, at.child(after, indent))?;
        }
        self.entries.truncate(start);
        Ok(())
    }

    fn key(&mut self, key: &[u8], indent: usize) -> Result<After, Failure> {
        let key = self.prepare(key)?;
        let after = if key.is_one_line && key.text.len() <= MAX_INLINE_KEY_BYTES {
            self.scalar(&key, indent, false)?;
            After::Key
        } else {
            self.lines.out.push("? ");
            self.scalar(&key, indent, true)?;
            self.lines.start_line(indent)?;
            After::Indicator
        };
        self.lines.out.push(":");
        Ok(after)
    }
}
