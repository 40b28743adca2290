//! What has to hold for any input to the readers. `fuzz/run` searches for an input that breaks it.
//!
//! The readers are private to the library, so their sources are compiled in here.

#[path = "../../src/domain/mod.rs"]
#[allow(dead_code, unused_imports)]
mod domain;

#[path = "../../src/syntax"]
#[allow(dead_code)]
mod syntax {
    pub(crate) mod document;
    mod error;
    pub(crate) mod gotemplate;
    pub(crate) mod kcl;
    pub(crate) mod text;
    pub(crate) mod tgz;
    pub(crate) mod yaml;

    pub(crate) use self::error::SyntaxError;
    pub(crate) use crate::domain::Position;
}

#[path = "../../src/archive.rs"]
mod archive;

mod archives;
mod languages;
mod versions;

pub use archives::archive;
pub use languages::{gotemplate, kcl, yaml};
pub use versions::{range, reference};

/// A message may quote its input, but only a little of it.
#[track_caller]
fn assert_readable(message: &str) {
    assert!((1..2000).contains(&message.chars().count()), "{message}");
}
