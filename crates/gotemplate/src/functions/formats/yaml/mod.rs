//! Writes YAML as Helm does.
//!
//! `nodes` lays out lists and maps, in the order of `key_order`. `style` chooses how to quote a
//! string, and `lines` writes it. `through_json` has the side effects of `toYaml` converting its
//! value to JSON first.

mod flavor;
mod key_order;
mod lines;
mod nodes;
mod retyped;
mod style;
mod through_json;

pub(super) use flavor::Flavor;
pub(super) use nodes::write;
