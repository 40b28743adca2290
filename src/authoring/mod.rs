//! Changes a registry's working tree, and checks a change before it is merged.

// The modules are in the order in which data flows. Each imports only from those above it.
pub(crate) mod gitignore;

pub(crate) mod upstream;

pub(crate) mod cases;

pub(crate) mod availability;

pub(crate) mod check;

pub(crate) mod author;
