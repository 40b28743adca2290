//! Builds a string from pieces, within the limits.

use crate::{call::CallResult, fault::Limit, heap::Heap};

pub(super) struct Buffer<'h, 'a> {
    heap: &'h Heap<'a>,
    bytes: Vec<u8>,
}

impl<'h, 'a> Buffer<'h, 'a> {
    pub(super) fn new(heap: &'h Heap<'a>) -> Self {
        Self {
            heap,
            bytes: Vec::with_capacity(64),
        }
    }

    pub(super) fn push(&mut self, piece: &[u8]) -> Result<(), Limit> {
        self.heap.check_room(self.bytes.len() + piece.len())?;
        self.heap.step(1)?;
        self.bytes.extend_from_slice(piece);
        Ok(())
    }

    pub(super) fn push_char(&mut self, character: char) -> Result<(), Limit> {
        self.push(character.encode_utf8(&mut [0; 4]).as_bytes())
    }

    pub(super) fn finish(self) -> CallResult<'a> {
        Ok(self.heap.string(self.bytes)?)
    }
}
