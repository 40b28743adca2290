//! Serves a registry over HTTP, or exports it as static files.

// The modules are in the order in which data flows. Each imports only from those above it.
mod images;

pub(crate) mod pages;

pub(crate) mod export;

pub(crate) mod server;
