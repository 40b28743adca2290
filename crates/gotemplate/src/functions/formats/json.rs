//! Writes JSON as Go does.

use super::output::{Failure, Output, base64, charge_float, json_fields, small_integer, time_text};
use crate::{fault::Limit, format::format_float, heap::Heap, value::Value};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Style {
    Compact,
    /// Compact, and without escapes for `<`, `>` and `&`.
    Raw,
    Pretty,
}

pub(super) fn write<'a>(
    heap: &Heap<'a>,
    value: Value<'a>,
    style: Style,
) -> Result<Vec<u8>, Failure> {
    let out = Output::new(heap);
    let mut writer = Writer { out, style };
    writer.value(value, 0)?;
    Ok(writer.out.bytes)
}

struct Writer<'a, 'h> {
    out: Output<'a, 'h>,
    style: Style,
}

impl<'a> Writer<'a, '_> {
    fn value(&mut self, value: Value<'a>, depth: usize) -> Result<(), Failure> {
        self.out.visit(depth)?;
        let heap = self.out.heap;
        match value {
            Value::Missing | Value::Nil => self.out.push("null"),
            Value::List(list) if list.is_nil => self.out.push("null"),
            Value::Map(map) if map.is_nil => self.out.push("null"),
            Value::Bool(flag) => self.out.push(if flag { "true" } else { "false" }),
            Value::Int(bits, int_type) => self.out.print(int_type.widen(bits))?,
            Value::Float(number) => self.float(number)?,
            Value::Str(text) => self.string(text)?,
            Value::Bytes(bytes) => self.string(base64(heap, bytes)?.as_bytes())?,
            Value::Time(time) => self.string(time_text(heap, time)?.as_bytes())?,
            Value::Version(version) => self.string(version.to_string().as_bytes())?,
            Value::List(list) => {
                let items = list.items().iter().map(|item| (None, *item));
                self.collection(*b"[]", items, depth)?;
            }
            Value::Map(map) => {
                let entries = map.entries();
                let entries = entries.iter().map(|(key, value)| (Some(*key), *value));
                self.collection(*b"{}", entries, depth)?;
            }
            Value::Struct(structure) => {
                let fields = json_fields(structure).map(|(key, value)| (Some(key), value));
                self.collection(*b"{}", fields, depth)?;
            }
        }
        Ok(())
    }

    fn collection(
        &mut self,
        [open, close]: [u8; 2],
        members: impl Iterator<Item = (Option<&'a [u8]>, Value<'a>)>,
        depth: usize,
    ) -> Result<(), Failure> {
        self.out.push([open]);
        let mut is_empty = true;
        for (key, value) in members {
            if !is_empty {
                self.out.push(",");
            }
            is_empty = false;
            self.new_line(depth + 1)?;
            if let Some(key) = key {
                self.string(key)?;
                let is_pretty = self.style == Style::Pretty;
                self.out.push(if is_pretty { ": " } else { ":" });
            }
            self.value(value, depth + 1)?;
        }
        if !is_empty {
            self.new_line(depth)?;
        }
        self.out.push([close]);
        Ok(())
    }

    fn new_line(&mut self, depth: usize) -> Result<(), Limit> {
        if self.style == Style::Pretty {
            self.out.push("\n");
            self.out.spaces(2 * depth)?;
        }
        Ok(())
    }

    fn float(&mut self, number: f64) -> Result<(), Failure> {
        if let Some(whole) = small_integer(number) {
            return Ok(self.out.print(whole)?);
        }
        charge_float(self.out.heap)?;
        match number.abs() {
            size if !size.is_finite() => return Err(Failure::NotFinite),
            0.0 | 1e-6..1e21 => self.out.push(format_float(number, 'f', None)),
            _ => (self.out).push(format_float(number, 'e', None).replace("e-0", "e-")),
        }
        Ok(())
    }

    fn string(&mut self, text: &[u8]) -> Result<(), Limit> {
        self.out.examine(text)?;
        self.out.push("\"");
        for chunk in text.utf8_chunks() {
            let (valid, mut copied) = (chunk.valid(), 0);
            for (at, character) in valid.char_indices() {
                if let Some(escape) = escape(character, self.style) {
                    self.out.push(&valid[copied..at]);
                    copied = at + character.len_utf8();
                    escape.write(&mut self.out)?;
                }
            }
            self.out.push(&valid[copied..]);
            for _ in chunk.invalid() {
                self.out.print("\\ufffd")?;
            }
        }
        self.out.push("\"");
        Ok(())
    }
}

/// An escape in a string. TOML has the same ones.
#[derive(Clone, Copy)]
pub(super) enum Escape {
    Letter(char),
    Code(char),
}

impl Escape {
    pub(super) fn write(self, out: &mut Output<'_, '_>) -> Result<(), Limit> {
        match self {
            Self::Letter(letter) => out.print(format_args!("\\{letter}")),
            Self::Code(code) => out.print(format_args!("\\u{:04x}", u32::from(code))),
        }
    }
}

pub(super) fn escape(character: char, style: Style) -> Option<Escape> {
    Some(match character {
        '"' | '\\' => Escape::Letter(character),
        '\u{8}' => Escape::Letter('b'),
        '\t' => Escape::Letter('t'),
        '\n' => Escape::Letter('n'),
        '\u{c}' => Escape::Letter('f'),
        '\r' => Escape::Letter('r'),
        ..' ' | '\u{2028}' | '\u{2029}' => Escape::Code(character),
        '<' | '>' | '&' if style != Style::Raw => Escape::Code(character),
        _ => return None,
    })
}

/// Returns the number of characters that `toJson` writes between the quotes of a string.
pub(super) fn escaped_length(text: &[u8]) -> usize {
    let length = |character| match escape(character, Style::Compact) {
        None => 1,
        Some(Escape::Letter(_)) => 2,
        Some(Escape::Code(_)) => 6,
    };
    text.utf8_chunks()
        .map(|chunk| chunk.valid().chars().map(length).sum::<usize>() + 6 * chunk.invalid().len())
        .sum()
}
