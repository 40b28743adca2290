//! Properties that the parsers and the evaluator must have for any input. `fuzz/run` searches for an input that
//! violates one.

mod archives;
mod languages;
mod rendering;
mod versions;

pub use archives::archive;
pub use languages::{gotemplate, kcl, yaml};
pub use rendering::render;
pub use versions::{range, reference};

/// Checks that a message is not empty, and quotes only a short part of its input.
#[track_caller]
fn assert_readable(message: &str) {
    assert!((1..2000).contains(&message.chars().count()), "{message}");
}
