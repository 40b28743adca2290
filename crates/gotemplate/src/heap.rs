//! The memory and the budget of one rendering.

use std::{
    any::Any,
    cell::{Cell, RefCell},
    sync::Arc,
};

use bumpalo::Bump;
use charthouse_core::limits;
use foldhash::HashMap;

use crate::fault::Limit;

/// Copying or scanning this many bytes counts as one step.
const BYTES_PER_STEP: usize = 16;

/// Every value lives here until the rendering ends, so values can share and contain each other.
pub struct Heap<'a> {
    pub(crate) arena: &'a Bump,
    steps: Cell<usize>,
    bytes: Cell<usize>,
    slow_operations: Cell<usize>,
    /// The compiled regular expressions that have been charged for.
    pub(crate) patterns: RefCell<HashMap<Vec<u8>, Arc<dyn Any + Send + Sync>>>,
}

impl<'a> Heap<'a> {
    pub fn new(arena: &'a Bump) -> Self {
        Self {
            arena,
            steps: Cell::new(0),
            bytes: Cell::new(0),
            slow_operations: Cell::new(0),
            patterns: RefCell::default(),
        }
    }

    /// Allows no key, certificate or password hash, so the first one ends the rendering.
    pub fn without_keys(self) -> Self {
        self.slow_operations.set(limits::CHART_KEYS);
        self
    }

    /// Returns whether the rendering has asked for more keys than it may generate.
    pub fn ran_out_of_keys(&self) -> bool {
        self.slow_operations.get() > limits::CHART_KEYS
    }

    pub fn steps_used(&self) -> usize {
        self.steps.get()
    }

    pub fn bytes_used(&self) -> usize {
        self.bytes.get()
    }

    /// Charges for work that is about to be done. One step is about 20 nanoseconds of it.
    pub(crate) fn step(&self, count: usize) -> Result<(), Limit> {
        let steps = self.steps.get().saturating_add(count);
        self.steps.set(steps);
        if steps > limits::CHART_STEPS {
            return Err(Limit::Steps);
        }
        Ok(())
    }

    /// Charges for a large key, a certificate or a password hash, which takes far longer than steps
    /// can express.
    pub(crate) fn slow_operation(&self) -> Result<(), Limit> {
        self.slow_operations.update(|count| count + 1);
        if self.ran_out_of_keys() {
            return Err(Limit::Keys);
        }
        Ok(())
    }

    /// Charges for one pass over `bytes` of text.
    pub(crate) fn scan(&self, bytes: usize) -> Result<(), Limit> {
        self.step(bytes / BYTES_PER_STEP)
    }

    /// Checks that there is room for `bytes`, before a temporary buffer grows to that size.
    pub(crate) fn check_room(&self, bytes: usize) -> Result<(), Limit> {
        if bytes > self.room() {
            return Err(Limit::Memory);
        }
        Ok(())
    }

    pub(crate) fn room(&self) -> usize {
        limits::CHART_MEMORY_BYTES - self.bytes.get()
    }

    /// Charges for one element in a recursive walk over a value, which may contain itself, or
    /// contain another value many times. `written` is the size of the walk's output so far.
    pub(crate) fn visit(&self, depth: usize, written: usize) -> Result<(), Limit> {
        if depth > limits::NESTING {
            return Err(Limit::ValueDepth);
        }
        self.check_room(written)?;
        self.step(2)
    }

    /// Charges for memory that is about to be taken from the arena.
    pub(crate) fn charge(&self, bytes: usize) -> Result<(), Limit> {
        self.check_room(bytes)?;
        self.bytes.set(self.bytes.get() + bytes);
        Ok(())
    }

    /// `value` is never dropped, so it must not own other memory.
    pub(crate) fn store<T>(&self, value: T) -> Result<&'a T, Limit> {
        self.charge(size_of::<T>())?;
        Ok(self.arena.alloc(value))
    }

    pub fn copy_str(&self, text: &str) -> Result<&'a str, Limit> {
        self.charge(text.len())?;
        Ok(self.arena.alloc_str(text))
    }

    pub fn copy<T: Copy>(&self, items: &[T]) -> Result<&'a [T], Limit> {
        self.charge(size_of_val(items))?;
        Ok(self.arena.alloc_slice_copy(items))
    }
}
