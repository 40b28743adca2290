//! Access to the operating system: memory, files, the log, other programs and outgoing HTTP.

pub(crate) mod cache;
pub(crate) mod disk;
pub(crate) mod log;
pub(crate) mod net;
pub(crate) mod process;
pub(crate) mod text;
