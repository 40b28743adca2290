//! The functions and methods of durations.

use std::num::IntErrorKind;

use super::{
    duration_syntax::{HOUR, MINUTE, not_a_duration, parse_argument},
    zone::now,
};
use crate::{
    call::{
        Call, CallResult, Function,
        Parameter::{self, Any},
    },
    fault::Fault,
    format::to_string,
    value::{IntType, SECOND, Value, duration_text},
};

pub(super) const DURATION: Parameter = Parameter::Integer(IntType::Duration);
const DAY: i64 = 24 * HOUR;

pub(super) const FUNCTIONS: &[Function] = &[
    Function::new("duration", &[Any], from_seconds),
    Function::new("durationRound", &[Any], largest_unit),
    Function::new("mustToDuration", &[Any], |call| {
        convert(call, 0)?.map(duration).ok_or_else(|| {
            let text = to_string(call.heap, call.value(0));
            text.map_or_else(Fault::from, |text| not_a_duration(text).for_argument(0))
        })
    }),
    Function::new("durationNanoseconds", &[Any], |call| {
        whole(or_zero(call, 0)?, 1)
    }),
    Function::new("durationMicroseconds", &[Any], |call| {
        whole(or_zero(call, 0)?, 1_000)
    }),
    Function::new("durationMilliseconds", &[Any], |call| {
        whole(or_zero(call, 0)?, 1_000_000)
    }),
    Function::new("durationSeconds", &[Any], |call| {
        Ok(Value::Float(count(or_zero(call, 0)?, SECOND)))
    }),
    Function::new("durationMinutes", &[Any], |call| {
        Ok(Value::Float(count(or_zero(call, 0)?, MINUTE)))
    }),
    Function::new("durationHours", &[Any], |call| {
        Ok(Value::Float(count(or_zero(call, 0)?, HOUR)))
    }),
    Function::new("durationDays", &[Any], |call| {
        Ok(Value::Float(count(or_zero(call, 0)?, HOUR) / 24.0))
    }),
    Function::new("durationWeeks", &[Any], |call| {
        Ok(Value::Float(count(or_zero(call, 0)?, HOUR) / 24.0 / 7.0))
    }),
    Function::new("durationRoundTo", &[Any, Any], |call| {
        Ok(duration(round(or_zero(call, 0)?, or_zero(call, 1)?)))
    }),
    Function::new("durationTruncateTo", &[Any, Any], |call| {
        Ok(duration(truncate(or_zero(call, 0)?, or_zero(call, 1)?)))
    }),
];

pub(super) const METHODS: &[Function] = &[
    Function::new("String", &[], |call| text(call, receiver(call))),
    Function::new("Nanoseconds", &[], |call| whole(receiver(call), 1)),
    Function::new("Microseconds", &[], |call| whole(receiver(call), 1_000)),
    Function::new("Milliseconds", &[], |call| whole(receiver(call), 1_000_000)),
    Function::new("Seconds", &[], |call| {
        Ok(Value::Float(count(receiver(call), SECOND)))
    }),
    Function::new("Minutes", &[], |call| {
        Ok(Value::Float(count(receiver(call), MINUTE)))
    }),
    Function::new("Hours", &[], |call| {
        Ok(Value::Float(count(receiver(call), HOUR)))
    }),
    Function::new("Abs", &[], |call| {
        Ok(duration(receiver(call).saturating_abs()))
    }),
    Function::new("Round", &[DURATION], |call| {
        Ok(duration(round(receiver(call), call.int(0))))
    }),
    Function::new("Truncate", &[DURATION], |call| {
        Ok(duration(truncate(receiver(call), call.int(0))))
    }),
];

pub(super) fn duration<'a>(nanoseconds: i64) -> Value<'a> {
    Value::Int(nanoseconds, IntType::Duration)
}

pub(super) fn text<'a>(call: &Call<'a, '_>, nanoseconds: i64) -> CallResult<'a> {
    call.heap.step(20)?;
    call.text(duration_text(nanoseconds))
}

/// Rounds halves away from zero.
pub(super) fn round(nanoseconds: i64, multiple: i64) -> i64 {
    let truncated = truncate(nanoseconds, multiple);
    let remainder = (nanoseconds - truncated).abs();
    if multiple <= 0 || remainder < multiple - remainder {
        return truncated;
    }
    truncated.saturating_add(multiple * nanoseconds.signum())
}

fn truncate(nanoseconds: i64, multiple: i64) -> i64 {
    nanoseconds - nanoseconds % multiple.max(1)
}

fn receiver(call: &Call<'_, '_>) -> i64 {
    match call.receiver {
        Value::Int(nanoseconds, _) => nanoseconds,
        _ => 0,
    }
}

fn whole<'a>(nanoseconds: i64, unit: i64) -> CallResult<'a> {
    Ok(Value::int64(nanoseconds / unit))
}

fn count(nanoseconds: i64, unit: i64) -> f64 {
    (nanoseconds / unit) as f64 + (nanoseconds % unit) as f64 / unit as f64
}

/// Only a string or an `int64` counts. Anything else is zero.
fn from_seconds<'a>(call: &Call<'a, '_>) -> CallResult<'a> {
    let seconds = match call.value(0) {
        Value::Int(seconds, IntType::Int64) => seconds,
        Value::Str(digits) => {
            let parsed = str::from_utf8(digits).unwrap_or_default().parse::<i64>();
            parsed.unwrap_or_else(|error| match error.kind() {
                IntErrorKind::PosOverflow => i64::MAX,
                IntErrorKind::NegOverflow => i64::MIN,
                _ => 0,
            })
        }
        _ => 0,
    };
    text(call, seconds.wrapping_mul(SECOND))
}

fn largest_unit<'a>(call: &Call<'a, '_>) -> CallResult<'a> {
    const UNITS: [(i64, &str); 6] = [
        (365 * DAY, "y"),
        (30 * DAY, "mo"),
        (DAY, "d"),
        (HOUR, "h"),
        (MINUTE, "m"),
        (SECOND, "s"),
    ];
    let nanoseconds = match call.value(0) {
        Value::Str(_) => parse_argument(call, 0)?.unwrap_or(0),
        Value::Int(nanoseconds, IntType::Int64) => nanoseconds,
        Value::Time(time) => now(call).since(time),
        _ => 0,
    };
    let size = nanoseconds.saturating_abs();
    match UNITS.iter().find(|(unit, _)| size > *unit) {
        Some((unit, name)) => call.text(format!("{}{name}", size / unit)),
        None => Ok(Value::text("0s")),
    }
}

/// Converts a duration, its text, or a number of seconds, which may also be text.
fn convert(call: &Call<'_, '_>, index: usize) -> Result<Option<i64>, Fault> {
    let from_float = |seconds: f64| {
        let nanoseconds = (seconds * SECOND as f64).round();
        (nanoseconds.abs() < i64::MAX as f64).then_some(nanoseconds as i64)
    };
    Ok(match call.value(index) {
        Value::Int(nanoseconds, IntType::Duration) => Some(nanoseconds),
        Value::Int(bits, int_type) => (int_type.widen(bits) * i128::from(SECOND)).try_into().ok(),
        Value::Float(seconds) => from_float(seconds),
        Value::Str(text) => parse_argument(call, index)?
            .or_else(|| from_float(str::from_utf8(text).ok()?.parse().ok()?)),
        _ => None,
    })
}

fn or_zero(call: &Call<'_, '_>, index: usize) -> Result<i64, Fault> {
    Ok(convert(call, index)?.unwrap_or(0))
}
