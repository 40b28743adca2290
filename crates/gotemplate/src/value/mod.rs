//! The values that templates compute with. They keep the Go types that templates can observe.

mod data;
mod json;
mod read_log;
mod reads;
mod time;
mod types;
mod version;

pub(crate) use data::{Field, Struct};
pub use data::{IntType, List, ListType, Map, MapType, Value};
pub use reads::{Access, ReadRecorder, ValueReads};
pub(crate) use time::{
    Civil, Location, MONTHS, SECOND, Time, WEEKDAYS, duration_text, fraction, month_name,
    weekday_name,
};
pub(crate) use version::Version;
