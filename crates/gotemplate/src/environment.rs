//! Where templates get the time and random data.

use std::cell::Cell;

#[derive(Debug)]
pub struct Environment {
    seed: Option<u64>,
    was_used: Cell<bool>,
}

impl Environment {
    /// Uses the system's clock and randomness, and generates real keys and certificates.
    pub fn real() -> Self {
        Self {
            seed: None,
            was_used: Cell::new(false),
        }
    }

    /// Uses a fixed time and cheap placeholders for random data, keys and certificates. They are
    /// the same for the same seed, and all differ for another seed.
    pub fn repeatable(seed: u64) -> Self {
        Self {
            seed: Some(seed),
            was_used: Cell::new(false),
        }
    }

    /// Returns whether any template has asked for the time or for random data.
    pub fn was_used(&self) -> bool {
        self.was_used.get()
    }
}
