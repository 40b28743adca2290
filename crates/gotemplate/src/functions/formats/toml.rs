//! Writes TOML as Helm does.

use super::{
    json::{self, Escape, Style},
    output::{Failure, Output, charge_float, public_fields},
};
use crate::{
    fault::Limit,
    format::format_float,
    heap::Heap,
    value::{IntType, Time, Value, duration_text},
};

/// The zones that mark a time which was read without an offset, a time of day or a date.
pub(super) const LOCAL_DATETIME: &str = "datetime-local";
pub(super) const LOCAL_DATE: &str = "date-local";
pub(super) const LOCAL_TIME: &str = "time-local";

pub(super) fn write<'a>(heap: &Heap<'a>, value: Value<'a>) -> Result<Vec<u8>, Failure> {
    let (out, path) = (Output::new(heap), Vec::new());
    let mut writer = Writer { out, path };
    match value {
        Value::Map(_) | Value::Struct(_) => writer.table(value)?,
        _ if writer.is_section(value)? => return Err(Failure::ListOfTables),
        _ => writer.inline(value, 0)?,
    }
    Ok(writer.out.bytes)
}

fn is_nil(value: Value<'_>) -> bool {
    match value {
        Value::List(list) => list.is_nil,
        Value::Map(map) => map.is_nil,
        _ => value.is_nil(),
    }
}

fn is_table(value: Value<'_>) -> bool {
    matches!(value, Value::Map(_) | Value::Struct(_))
}

fn for_each_entry<'a>(
    table: Value<'a>,
    mut visit: impl FnMut(&'a [u8], Value<'a>) -> Result<(), Failure>,
) -> Result<(), Failure> {
    match table {
        Value::Map(map) => (map.entries().iter()).try_for_each(|(key, value)| visit(key, *value)),
        Value::Struct(structure) => {
            public_fields(structure).try_for_each(|field| visit(field.name.as_bytes(), field.value))
        }
        _ => Ok(()),
    }
}

struct Writer<'a, 'h> {
    out: Output<'a, 'h>,
    /// The keys that lead to the current table.
    path: Vec<&'a [u8]>,
}

impl<'a> Writer<'a, '_> {
    /// Returns whether `value` is a table or a list of tables. Those follow the other entries.
    fn is_section(&self, value: Value<'a>) -> Result<bool, Limit> {
        self.out.visit(self.path.len())?;
        let Value::List(list) = value else {
            return Ok(is_table(value) && !is_nil(value));
        };
        let items = list.items();
        self.out.heap.step(items.len() / 8)?;
        Ok(!items.is_empty() && items.iter().all(|item| is_table(*item)))
    }

    fn table(&mut self, table: Value<'a>) -> Result<(), Failure> {
        let depth = self.path.len();
        for_each_entry(table, |key, value| {
            if !self.is_section(value)? && !is_nil(value) {
                self.out.spaces(2 * depth)?;
                self.pair(key, value, depth)?;
                self.out.push("\n");
            }
            Ok(())
        })?;
        for_each_entry(table, |key, value| {
            if self.is_section(value)? {
                self.path.push(key);
                match value {
                    Value::List(list) => {
                        (list.items().iter()).try_for_each(|item| self.section(*item, true))?;
                    }
                    _ => self.section(value, false)?,
                }
                self.path.pop();
            }
            Ok(())
        })
    }

    fn section(&mut self, table: Value<'a>, is_item: bool) -> Result<(), Failure> {
        if is_nil(table) {
            return Err(Failure::NilItem);
        }
        let depth = self.path.len();
        self.out.visit(depth)?;
        if (is_item || depth == 1) && !self.out.bytes.is_empty() {
            self.out.push("\n");
        }
        self.out.spaces(2 * (depth - 1))?;
        self.out.push(if is_item { "[[" } else { "[" });
        for index in 0..depth {
            self.out.push(if index > 0 { "." } else { "" });
            self.key(self.path[index])?;
        }
        self.out.push(if is_item { "]]\n" } else { "]\n" });
        self.table(table)
    }

    fn pair(&mut self, key: &[u8], value: Value<'a>, depth: usize) -> Result<(), Failure> {
        self.key(key)?;
        self.out.push(" = ");
        self.inline(value, depth + 1)
    }

    fn inline(&mut self, value: Value<'a>, depth: usize) -> Result<(), Failure> {
        self.out.visit(depth)?;
        match value {
            Value::Missing | Value::Nil => return Err(Failure::NilItem),
            Value::Bool(flag) => self.out.print(flag)?,
            Value::Int(count, IntType::Duration) => self.string(duration_text(count).as_bytes())?,
            Value::Int(bits, int_type) => self.out.print(int_type.widen(bits))?,
            Value::Float(number) => self.float(number)?,
            Value::Str(text) => self.string(text)?,
            Value::Version(version) => self.string(version.to_string().as_bytes())?,
            Value::Time(time) => self.time(time)?,
            Value::Bytes(bytes) => {
                self.array(bytes.iter().map(|byte| Value::int((*byte).into())), depth)?;
            }
            Value::List(list) => self.array(list.items().iter().copied(), depth)?,
            Value::Map(_) | Value::Struct(_) => self.inline_table(value, depth)?,
        }
        Ok(())
    }

    fn array(
        &mut self,
        items: impl Iterator<Item = Value<'a>>,
        depth: usize,
    ) -> Result<(), Failure> {
        self.out.push("[");
        for (index, item) in items.enumerate() {
            if is_nil(item) {
                return Err(Failure::NilItem);
            }
            self.out.push(if index > 0 { ", " } else { "" });
            self.inline(item, depth + 1)?;
        }
        self.out.push("]");
        Ok(())
    }

    fn inline_table(&mut self, table: Value<'a>, depth: usize) -> Result<(), Failure> {
        self.out.push("{");
        // Helm writes a comma after an entry even if only nil entries follow it.
        let mut needs_comma = false;
        for sections in [false, true] {
            for_each_entry(table, |key, value| {
                if self.is_section(value)? == sections {
                    self.out.push(if needs_comma { ", " } else { "" });
                    needs_comma = !is_nil(value);
                    if needs_comma {
                        self.pair(key, value, depth)?;
                    }
                }
                Ok(())
            })?;
        }
        self.out.push("}");
        Ok(())
    }

    fn float(&mut self, number: f64) -> Result<(), Limit> {
        charge_float(self.out.heap)?;
        let text = format_float(number, 'g', None);
        self.out.push(text.trim_start_matches('+').to_lowercase());
        if number.is_finite() && !text.contains(['.', 'e']) {
            self.out.push(".0");
        }
        Ok(())
    }

    fn time(&mut self, time: &Time<'_>) -> Result<(), Limit> {
        self.out.heap.step(12)?;
        let text = time.rfc3339();
        // A local value was stored as if it were in UTC.
        let local = text.trim_end_matches('Z');
        let (date, clock) = local.split_once('T').unwrap_or_default();
        self.out.print(match time.zone {
            LOCAL_DATETIME => local,
            LOCAL_DATE => date,
            LOCAL_TIME => clock,
            _ => &text,
        })
    }

    fn key(&mut self, key: &[u8]) -> Result<(), Limit> {
        self.out.examine(key)?;
        self.out.heap.step(1)?;
        let is_bare = |byte: &u8| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-');
        if key.is_empty() || !key.iter().all(is_bare) {
            return self.string(key);
        }
        self.out.push(key);
        Ok(())
    }

    fn string(&mut self, text: &[u8]) -> Result<(), Limit> {
        self.out.examine(text)?;
        self.out.push("\"");
        for &byte in text {
            match json::escape(byte.into(), Style::Raw) {
                Some(escape) => escape.write(&mut self.out)?,
                None if byte == 0x7f => Escape::Code(byte.into()).write(&mut self.out)?,
                None => self.out.bytes.push(byte),
            }
        }
        self.out.push("\"");
        Ok(())
    }
}
