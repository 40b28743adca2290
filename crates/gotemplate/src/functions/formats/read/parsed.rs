//! What a parser returns, and what it costs.

use crate::{fault::Limit, heap::Heap, value::Value};

/// A value, or the error that the template receives instead.
pub(super) type Parsed<'a> = Result<Value<'a>, String>;

/// The size of a value in a parser's temporary tree, with its key and its position.
const BYTES_PER_VALUE: usize = 256;

/// The steps that a parser takes.
pub(super) struct Cost {
    pub(super) per_call: usize,
    pub(super) per_4_bytes: usize,
    pub(super) per_value: usize,
    /// Each value but the first needs one of these bytes.
    pub(super) separators: &'static [u8],
}

impl Cost {
    /// Charges for parsing `text`, and returns how many values that has paid for.
    pub(super) fn charge(&self, heap: &Heap<'_>, text: &[u8]) -> Result<usize, Limit> {
        heap.step(self.per_call + text.len() / 4 * self.per_4_bytes)?;
        let count = |separator: &u8| memchr::memchr_iter(*separator, text).count();
        let values = 1 + self.separators.iter().map(count).sum::<usize>();
        heap.check_room(values.saturating_mul(BYTES_PER_VALUE) + 3 * text.len())?;
        heap.step(values * self.per_value)?;
        Ok(values)
    }
}
