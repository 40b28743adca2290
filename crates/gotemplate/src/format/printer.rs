//! Prints one value with one directive, which applies to each element of a list or a map.

use super::{scalar, spec::Spec};
use crate::{
    fault::Limit,
    heap::Heap,
    value::{Field, IntType, Struct, Value, duration_text, month_name, weekday_name},
};

/// Quoting or hexadecimal can make text this many times as long.
const MAX_GROWTH: usize = 5;

/// Writes what `%v` prints.
pub(crate) fn print(heap: &Heap<'_>, out: &mut Vec<u8>, value: Value<'_>) -> Result<(), Limit> {
    Printer { heap, out }.argument(&Spec::of('v'), value)
}

/// Returns what `%v` prints.
pub(crate) fn to_string<'a>(heap: &Heap<'a>, value: Value<'a>) -> Result<&'a [u8], Limit> {
    if let Value::Str(text) = value {
        return Ok(text);
    }
    let mut out = Vec::new();
    print(heap, &mut out, value)?;
    heap.copy(&out)
}

pub(super) struct Printer<'p, 'a> {
    pub(super) heap: &'p Heap<'a>,
    pub(super) out: &'p mut Vec<u8>,
}

impl Printer<'_, '_> {
    pub(super) fn write(&mut self, parts: &[&str]) {
        (parts.iter()).for_each(|part| self.out.extend_from_slice(part.as_bytes()));
    }

    pub(super) fn argument(&mut self, spec: &Spec, value: Value<'_>) -> Result<(), Limit> {
        let padding = spec.width.unwrap_or(0) + spec.precision.unwrap_or(0);
        self.heap.check_room(self.out.len() + padding)?;
        self.heap.scan(padding)?;
        match spec.verb {
            'v' | 'T' if value.is_nil() => spec.pad(self.out, b"<nil>"),
            'T' => {
                let verb = 's';
                scalar::string(
                    self.out,
                    &Spec { verb, ..*spec },
                    value.type_name().as_bytes(),
                );
            }
            _ if value.is_nil() || matches!(spec.verb, 'p' | 'w') => {
                self.wrong_verb(spec, value, 0)?;
            }
            _ => self.value(spec, value, 0)?,
        }
        Ok(())
    }

    fn wrong_verb(&mut self, spec: &Spec, value: Value<'_>, depth: usize) -> Result<(), Limit> {
        self.write(&["%!", &spec.verb.to_string(), "(", value.type_name()]);
        if !value.is_nil() {
            self.write(&["="]);
            // While it reports a mistake, Go doesn't call `String` methods.
            let value = match value {
                Value::Int(number, int_type) if int_type != IntType::Uint64 => Value::int(number),
                other => other,
            };
            self.value(&Spec { verb: 'v', ..*spec }, value, depth)?;
        }
        self.write(&[")"]);
        Ok(())
    }

    fn value(&mut self, spec: &Spec, value: Value<'_>, depth: usize) -> Result<(), Limit> {
        let padding = spec.width.unwrap_or(0) + spec.precision.unwrap_or(0);
        self.heap.visit(depth, self.out.len() + padding)?;
        self.heap.scan(padding)?;
        if matches!(spec.verb, 'v' | 's' | 'q' | 'x' | 'X')
            && !spec.go_syntax
            && let Some(text) = string_method(value)
        {
            self.heap.step(20)?;
            return self.value(spec, Value::text(&text), depth);
        }
        let printed = match value {
            Value::Missing | Value::Nil => {
                let go_syntax = spec.go_syntax;
                self.write(&[if go_syntax {
                    "interface {}(nil)"
                } else {
                    "<nil>"
                }]);
                Some(())
            }
            Value::Bool(flag) => matches!(spec.verb, 'v' | 't')
                .then(|| spec.pad(self.out, if flag { b"true" } else { b"false" })),
            Value::Int(bits, int_type @ (IntType::Uint8 | IntType::Uint64)) if spec.go_syntax => {
                let (verb, sharp) = ('x', true);
                let spec = Spec {
                    verb,
                    sharp,
                    ..*spec
                };
                scalar::integer(self.out, &spec, int_type.widen(bits))
            }
            Value::Int(bits, int_type) => {
                self.heap.step(4)?;
                scalar::integer(self.out, spec, int_type.widen(bits))
            }
            Value::Float(number) => {
                // Printing all the digits of a large float is slow.
                let digits =
                    spec.precision.unwrap_or(0) + number.abs().log10().abs().min(330.0) as usize;
                let is_shortest = spec.verb == 'v' && spec.precision.is_none();
                self.heap
                    .step(if is_shortest { 8 } else { 30 + 3 * digits })?;
                scalar::float(self.out, spec, number)
            }
            Value::Bytes(bytes) if *spec == Spec::of('v') => return self.plain_bytes(bytes),
            Value::Bytes(bytes) if !matches!(spec.verb, 's' | 'q' | 'x' | 'X') => {
                let items = bytes
                    .iter()
                    .map(|b| Value::Int((*b).into(), IntType::Uint8));
                let type_name = if depth == 0 { "[]byte" } else { "[]uint8" };
                return self.list(spec, type_name, items, depth);
            }
            Value::Str(text) | Value::Bytes(text) => {
                let is_copied = matches!(spec.verb, 'v' | 's') && !spec.go_syntax;
                let size = text.len() * if is_copied { 1 } else { MAX_GROWTH };
                self.heap.check_room(self.out.len() + size)?;
                self.heap.scan(size)?;
                scalar::string(self.out, spec, text)
            }
            Value::List(list) if list.is_nil && spec.go_syntax => {
                self.write(&[value.type_name(), "(nil)"]);
                Some(())
            }
            Value::List(list) => {
                return self.list(spec, value.type_name(), list.items().iter().copied(), depth);
            }
            Value::Map(map) if map.is_nil && spec.go_syntax => {
                self.write(&[value.type_name(), "(nil)"]);
                Some(())
            }
            Value::Map(map) => {
                self.open(spec, value.type_name(), "map[");
                for (index, &(key, value)) in map.entries().iter().enumerate() {
                    self.separate(spec, index);
                    self.value(spec, Value::Str(key), depth + 1)?;
                    self.write(&[":"]);
                    self.value(spec, value, depth + 1)?;
                }
                self.write(&[if spec.go_syntax { "}" } else { "]" }]);
                Some(())
            }
            Value::Struct(structure) => return self.structure(spec, structure, depth),
            Value::Time(_) | Value::Version(_) if spec.go_syntax => {
                return self.value(&Spec::of('v'), value, depth);
            }
            Value::Time(_) | Value::Version(_) => None,
        };
        printed.map_or_else(|| self.wrong_verb(spec, value, depth), Ok)
    }

    /// A chart that prints its root object by mistake prints every byte of its files in this way.
    fn plain_bytes(&mut self, bytes: &[u8]) -> Result<(), Limit> {
        self.heap.check_room(self.out.len() + 4 * bytes.len())?;
        self.heap.step(bytes.len() / 4)?;
        self.out.push(b'[');
        for (index, &byte) in bytes.iter().enumerate() {
            let digits = [byte / 100, byte / 10 % 10, byte % 10].map(|digit| b'0' + digit);
            let zeros = usize::from(byte < 100) + usize::from(byte < 10);
            self.out.extend((index > 0).then_some(b' '));
            self.out.extend_from_slice(&digits[zeros..]);
        }
        self.out.push(b']');
        Ok(())
    }

    fn list<'v>(
        &mut self,
        spec: &Spec,
        type_name: &str,
        items: impl Iterator<Item = Value<'v>>,
        depth: usize,
    ) -> Result<(), Limit> {
        self.open(spec, type_name, "[");
        for (index, item) in items.enumerate() {
            self.separate(spec, index);
            self.value(spec, item, depth + 1)?;
        }
        self.write(&[if spec.go_syntax { "}" } else { "]" }]);
        Ok(())
    }

    fn structure(
        &mut self,
        spec: &Spec,
        structure: &Struct<'_>,
        depth: usize,
    ) -> Result<(), Limit> {
        let pointee = structure.type_name.strip_prefix('*');
        self.write(&[if pointee.is_some() { "&" } else { "" }]);
        self.open(spec, pointee.unwrap_or(structure.type_name), "{");
        for (index, Field { name, value, .. }) in structure.fields.iter().enumerate() {
            self.separate(spec, index);
            if spec.field_names || spec.go_syntax {
                self.write(&[name, ":"]);
            }
            self.value(spec, *value, depth + 1)?;
        }
        self.write(&["}"]);
        Ok(())
    }

    fn open(&mut self, spec: &Spec, type_name: &str, plain: &str) {
        if spec.go_syntax {
            self.write(&[type_name, "{"]);
        } else {
            self.write(&[plain]);
        }
    }

    fn separate(&mut self, spec: &Spec, index: usize) {
        if index > 0 {
            self.write(&[if spec.go_syntax { ", " } else { " " }]);
        }
    }
}

/// Returns the result of the value's `String` method, if it has one.
fn string_method(value: Value<'_>) -> Option<String> {
    match value {
        Value::Int(number, IntType::Duration) => Some(duration_text(number)),
        Value::Int(number, IntType::Month) => Some(month_name(number)),
        Value::Int(number, IntType::Weekday) => Some(weekday_name(number)),
        Value::Time(time) => Some(time.to_string()),
        Value::Version(version) => Some(version.to_string()),
        _ => None,
    }
}
