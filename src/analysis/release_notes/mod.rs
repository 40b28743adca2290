//! Finds what a package's authors wrote about each release: in a changelog, an upgrade guide, the
//! README and the `artifacthub.io/changes` annotation.

mod annotation;
mod documents;
mod headings;

pub(crate) use annotation::{AnnotatedChange, annotated_changes};
pub(crate) use documents::{Note, is_notes_file, notes_between};
