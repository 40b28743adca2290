//! Answers questions about packages: whether values are valid, what a package renders, and what
//! changed between two versions.

// The modules are in the order in which data flows. Each imports only from those above it.
pub(crate) mod set_flags;

pub(crate) mod render;

pub(crate) mod install;

pub(crate) mod scenarios;

pub(crate) mod effects;

pub(crate) mod faults;

pub(crate) mod diff;

pub(crate) mod values;

pub(crate) mod images;

pub(crate) mod inventory;

pub(crate) mod release_notes;
