//! Tests of rendering through the library's public interface.

mod collections;
mod crypto;
mod errors;
mod formats;
mod limits;
mod recorded;
mod source_map;
mod support;
mod time;
