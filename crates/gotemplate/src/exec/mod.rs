//! Runs templates.

mod calls;
mod culprit;
mod nodes;
mod pipeline;
mod source_map;
mod state;
mod templates;

pub use state::Evaluator;
pub use templates::{Rendered, with_stack};
