//! Builds the JSON Schema that an editor uses on a user's file of values.
//!
//! A package's schema describes the values after they are merged with the defaults. A user's file
//! has only some of them, so this schema keeps only what can be judged from that file. When in
//! doubt it accepts a value, since `validate` has the last word.

mod builder;
mod convert;
mod merge;

pub(super) use builder::{Builder, Node};
use charthouse_syntax::schema::{Contract, Draft, draft_of};
pub(super) use convert::Place;
use serde_json::Value;

/// Returns the schema for a contract whose tool gives null no special meaning.
pub(super) fn of_contract(title: &str, contract: &dyn Contract) -> Value {
    let mut builder = Builder::default();
    let own = (contract.schemas().into_iter()).find(|(pointer, _)| pointer.is_empty());
    let root = own.map_or_else(Node::new, |(_, schema)| {
        builder.convert(schema, draft_of(schema, Draft::Draft202012), Place::Merged)
    });
    builder.finish(title, root)
}
