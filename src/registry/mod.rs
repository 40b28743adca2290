//! Turns the history of a git repository into a snapshot of the registry.

// The modules are in the order in which data flows. Each imports only from those above it.
pub(crate) mod history;

pub(crate) mod catalog;

pub(crate) mod admission;

pub(crate) mod store;

pub(crate) mod signing;

pub(crate) mod snapshot;

pub(crate) mod bundle;

pub(crate) mod peers;

pub(crate) mod indexer;

#[cfg(test)]
mod tests;
