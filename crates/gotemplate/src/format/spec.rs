//! The flags, width, precision and verb of one `%` directive.

use bstr::ByteSlice as _;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Spec {
    pub(super) verb: char,
    pub(super) width: Option<usize>,
    pub(super) precision: Option<usize>,
    pub(super) plus: bool,
    pub(super) minus: bool,
    pub(super) sharp: bool,
    pub(super) space: bool,
    pub(super) zero: bool,
    /// `%+v`, which prints the names of fields.
    pub(super) field_names: bool,
    /// `%#v`, which prints Go syntax.
    pub(super) go_syntax: bool,
}

impl Spec {
    pub(super) fn of(verb: char) -> Self {
        Self {
            verb,
            ..Self::default()
        }
    }

    /// Writes `text`, padded to the width.
    pub(super) fn pad(&self, out: &mut Vec<u8>, text: &[u8]) {
        let Some(width) = self.width else {
            return out.extend_from_slice(text);
        };
        let fill = if self.zero && !self.minus { b'0' } else { b' ' };
        let padding = std::iter::repeat_n(fill, width.saturating_sub(text.chars().count()));
        if self.minus {
            out.extend(text.iter().copied().chain(padding));
        } else {
            out.extend(padding.chain(text.iter().copied()));
        }
    }

    pub(super) fn pad_with_spaces(&self, out: &mut Vec<u8>, text: &[u8]) {
        let zero = false;
        Self { zero, ..*self }.pad(out, text);
    }

    pub(super) fn sign(&self, is_negative: bool) -> &'static str {
        match (is_negative, self.plus, self.space) {
            (true, _, _) => "-",
            (_, true, _) => "+",
            (_, _, true) => " ",
            _ => "",
        }
    }
}
