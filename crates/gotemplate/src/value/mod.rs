//! The values that templates compute with. They keep the Go types that templates can observe.

mod data;
mod json;
mod time;
mod types;
mod version;

pub use data::{Field, IntType, List, ListType, Map, MapType, Struct, Value};
pub use time::Time;
pub(crate) use time::{duration_text, month_name, weekday_name};
pub use version::Version;
