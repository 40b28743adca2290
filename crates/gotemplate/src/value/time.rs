//! Go's times and durations.

use std::fmt;

#[derive(Clone, Copy, PartialEq)]
pub struct Time<'a> {
    pub(crate) timestamp: jiff::Timestamp,
    pub(crate) offset: jiff::tz::Offset,
    pub(crate) zone: &'a str,
}

impl Time<'_> {
    /// Returns the text that JSON and YAML have for the time.
    pub(crate) fn rfc3339(&self) -> String {
        self.timestamp.to_string()
    }
}

impl fmt::Display for Time<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {} {}", self.timestamp, self.offset, self.zone)
    }
}

pub(crate) fn duration_text(nanoseconds: i64) -> String {
    format!("{nanoseconds}ns")
}

pub(crate) fn month_name(month: i64) -> String {
    month.to_string()
}

pub(crate) fn weekday_name(day: i64) -> String {
    day.to_string()
}
