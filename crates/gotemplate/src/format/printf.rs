//! Reads the directives of a `printf` format. A mistake is printed, as in `%!s(MISSING)`, and is
//! never an error.

use bstr::ByteSlice as _;

use super::{printer::Printer, spec::Spec};
use crate::{fault::Limit, heap::Heap, value::Value};

/// Go refuses a larger width, precision or argument index.
const MAX_NUMBER: usize = 1_000_000;

pub(crate) fn printf(
    heap: &Heap<'_>,
    out: &mut Vec<u8>,
    format: &[u8],
    arguments: &[Value<'_>],
) -> Result<(), Limit> {
    let mut printer = Printer { heap, out };
    let mut reader = Reader {
        rest: format,
        arguments,
        next: 0,
        has_indexes: false,
        has_bad_index: false,
    };
    while let Some((text, rest)) = reader.rest.split_once_str("%") {
        printer.out.extend_from_slice(text);
        heap.visit(0, printer.out.len())?;
        reader.rest = rest;
        reader.directive(&mut printer)?;
    }
    printer.out.extend_from_slice(reader.rest);
    if !reader.has_indexes && reader.next < arguments.len() {
        for (index, &extra) in arguments[reader.next..].iter().enumerate() {
            printer.write(&[if index == 0 { "%!(EXTRA " } else { ", " }]);
            if !extra.is_nil() {
                printer.write(&[extra.type_name(), "="]);
            }
            printer.argument(&Spec::of('v'), extra)?;
        }
        printer.write(&[")"]);
    }
    Ok(())
}

struct Reader<'r, 'a> {
    rest: &'r [u8],
    arguments: &'r [Value<'a>],
    /// The index of the argument that is used next.
    next: usize,
    /// Whether a directive had an index such as `[2]`. Unused arguments are then allowed.
    has_indexes: bool,
    has_bad_index: bool,
}

impl Reader<'_, '_> {
    fn directive(&mut self, printer: &mut Printer<'_, '_>) -> Result<(), Limit> {
        let mut spec = self.flags();
        self.has_bad_index = false;
        let mut follows_index = self.index(printer.heap)?;
        if self.take(b'*') {
            follows_index = false;
            match self.number_argument() {
                Some(width) => {
                    spec.width = Some(width.unsigned_abs() as usize);
                    spec.minus |= width < 0;
                }
                None => printer.write(&["%!(BADWIDTH)"]),
            }
        } else {
            spec.width = self.number();
            self.has_bad_index |= follows_index && spec.width.is_some();
        }
        if self.rest.len() > 1 && self.take(b'.') {
            self.has_bad_index |= follows_index;
            follows_index = self.index(printer.heap)?;
            if self.take(b'*') {
                follows_index = false;
                spec.precision = self.number_argument().and_then(|n| n.try_into().ok());
                if spec.precision.is_none() {
                    printer.write(&["%!(BADPREC)"]);
                }
            } else {
                spec.precision = self.number().or(Some(0));
            }
        }
        if !follows_index {
            self.index(printer.heap)?;
        }
        let Some((_, length, verb)) = self.rest.char_indices().next() else {
            printer.write(&["%!(NOVERB)"]);
            return Ok(());
        };
        self.rest = &self.rest[length..];
        spec.verb = verb;
        if verb == 'v' {
            spec.go_syntax = std::mem::take(&mut spec.sharp);
            spec.field_names = std::mem::take(&mut spec.plus);
        }
        match self.arguments.get(self.next) {
            _ if verb == '%' => printer.write(&["%"]),
            _ if self.has_bad_index => printer.write(&["%!", &verb.to_string(), "(BADINDEX)"]),
            None => printer.write(&["%!", &verb.to_string(), "(MISSING)"]),
            Some(&argument) => {
                self.next += 1;
                printer.argument(&spec, argument)?;
            }
        }
        Ok(())
    }

    fn take(&mut self, byte: u8) -> bool {
        let rest = self.rest.strip_prefix(&[byte]);
        rest.inspect(|rest| self.rest = rest).is_some()
    }

    fn flags(&mut self) -> Spec {
        let mut spec = Spec::default();
        loop {
            *match self.rest.first() {
                Some(b'+') => &mut spec.plus,
                Some(b'-') => &mut spec.minus,
                Some(b'#') => &mut spec.sharp,
                Some(b' ') => &mut spec.space,
                Some(b'0') => &mut spec.zero,
                _ => return spec,
            } = true;
            self.rest = &self.rest[1..];
        }
    }

    /// A number that is far too large ends the format.
    fn number(&mut self) -> Option<usize> {
        let mut number = None;
        while let [digit @ b'0'..=b'9', rest @ ..] = self.rest {
            if number.is_some_and(|number| number > MAX_NUMBER) {
                self.rest = b"";
                return None;
            }
            number = Some(number.unwrap_or(0) * 10 + usize::from(digit - b'0'));
            self.rest = rest;
        }
        number
    }

    /// Uses the next argument for a `*`.
    fn number_argument(&mut self) -> Option<i64> {
        let argument = *self.arguments.get(self.next)?;
        self.next += 1;
        match argument {
            Value::Int(number, _) if number.unsigned_abs() <= MAX_NUMBER as u64 => Some(number),
            _ => None,
        }
    }

    /// Reads an argument index such as `[2]`, and returns whether there was one.
    fn index(&mut self, heap: &Heap<'_>) -> Result<bool, Limit> {
        if !self.take(b'[') {
            return Ok(false);
        }
        self.has_indexes = true;
        heap.scan(self.rest.len() / 8)?;
        let closed = self.rest.split_once_str("]");
        let Some((digits, rest)) = closed.filter(|_| self.rest.len() > 1) else {
            self.has_bad_index = true;
            return Ok(false);
        };
        self.rest = digits;
        let position = self.number().filter(|_| self.rest.is_empty());
        self.rest = rest;
        match position.filter(|position| (1..=self.arguments.len()).contains(position)) {
            Some(position) => self.next = position - 1,
            None => self.has_bad_index = true,
        }
        Ok(position.is_some())
    }
}
