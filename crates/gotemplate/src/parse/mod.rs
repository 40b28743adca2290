//! Parses Go's `text/template` language into a syntax tree.

mod blocks;
mod error;
mod lexer;
pub(crate) mod literal;
mod pipeline;
mod state;
#[cfg(test)]
mod tests;
mod unknown_function;

pub(crate) use error::OffsetError;
pub(crate) use state::Parser;
pub(crate) use unknown_function::unknown_function;
