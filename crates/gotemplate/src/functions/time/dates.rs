//! The functions that make, change and write times.

use super::{
    duration_syntax::{not_a_duration, parse_argument},
    durations,
    format::format,
    parse::parse,
    time_methods::{TIME, time_of},
    zone,
};
use crate::{
    call::{
        Call, CallResult, Function,
        Parameter::{Any, Str},
    },
    fault::{Fault, excerpt},
    value::{IntType, SECOND, Time, Value},
};

const HTML_LAYOUT: &[u8] = b"2006-01-02";

pub(super) const FUNCTIONS: &[Function] = &[
    Function::new("now", &[], |call| {
        Ok(Value::Time(
            call.heap.store(zone::local(call, zone::now(call))?)?,
        ))
    }),
    Function::new("date", &[Str, Any], |call| {
        write(call, call.string(0), 1, b"Local")
    }),
    Function::new("dateInZone", &[Str, Any, Str], date_in_zone),
    Function::new("date_in_zone", &[Str, Any, Str], date_in_zone),
    Function::new("htmlDate", &[Any], |call| {
        write(call, HTML_LAYOUT, 0, b"Local")
    }),
    Function::new("htmlDateInZone", &[Any, Str], |call| {
        write(call, HTML_LAYOUT, 0, call.string(1))
    }),
    Function::new("dateModify", &[Str, TIME], modify),
    Function::new("date_modify", &[Str, TIME], modify),
    Function::new("mustDateModify", &[Str, TIME], must_modify),
    Function::new("must_date_modify", &[Str, TIME], must_modify),
    Function::new("toDate", &[Str, Str], |call| match must_read(call) {
        Err(fault) if !fault.is_limit() => zone::store(call, Time::ZERO),
        result => result,
    }),
    Function::new("mustToDate", &[Str, Str], must_read),
    Function::new("unixEpoch", &[TIME], |call| {
        call.text(time_of(call.value(0)).seconds.to_string())
    }),
    Function::new("ago", &[Any], |call| {
        let then = time_or_now(call, 0);
        durations::text(call, durations::round(zone::now(call).since(&then), SECOND))
    }),
];

/// Helm takes anything but a time or an integer to mean now, even a number from a values file.
fn time_or_now<'a>(call: &Call<'a, '_>, index: usize) -> Time<'a> {
    match call.value(index) {
        Value::Time(time) => *time,
        Value::Int(seconds, IntType::Int | IntType::Int64) => Time::utc(seconds, 0),
        _ => zone::now(call),
    }
}

fn write<'a>(call: &Call<'a, '_>, layout: &[u8], index: usize, zone_name: &[u8]) -> CallResult<'a> {
    let zone = zone::named(call, zone_name)?;
    format(
        call,
        layout,
        &zone::in_zone(call, time_or_now(call, index), &zone)?,
    )
}

fn date_in_zone<'a>(call: &Call<'a, '_>) -> CallResult<'a> {
    write(call, call.string(0), 1, call.string(2))
}

fn modify<'a>(call: &Call<'a, '_>) -> CallResult<'a> {
    match must_modify(call) {
        Err(fault) if !fault.is_limit() => Ok(call.value(1)),
        result => result,
    }
}

fn must_modify<'a>(call: &Call<'a, '_>) -> CallResult<'a> {
    let invalid = || not_a_duration(call.string(0)).for_argument(0);
    let duration = parse_argument(call, 0)?.ok_or_else(invalid)?;
    zone::add(call, time_of(call.value(1)), duration)
}

fn must_read<'a>(call: &Call<'a, '_>) -> CallResult<'a> {
    let (layout, text) = (call.string(0), call.string(1));
    call.heap.step(30 + 2 * layout.len() + text.len() / 4)?;
    let parsed = parse(layout, text).ok_or_else(|| {
        let (layout, text) = (excerpt(layout), excerpt(text));
        let message = format!("\"{text}\" is not a date with the layout \"{layout}\"");
        let help =
            "correct the date, or write the layout as Mon Jan 2 15:04:05 MST 2006 would look";
        Fault::new(message, help).for_argument(1)
    })?;
    zone::resolve(call, &parsed)
}
