//! Prints values as Go's `fmt` package does.

mod float;
mod printer;
mod printf;
mod quote;
mod scalar;
mod spec;

pub(crate) use float::format_float;
pub(crate) use printer::{print, to_string};
pub(crate) use printf::printf;
pub(crate) use quote::{is_printable, quote};
