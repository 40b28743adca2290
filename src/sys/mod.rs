//! Access to the operating system: files, other programs and outgoing HTTP.

pub(crate) mod disk;
pub(crate) mod net;
pub(crate) mod process;
