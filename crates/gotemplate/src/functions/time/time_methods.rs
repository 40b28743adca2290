//! The methods of times, months and weekdays.

use std::cmp::Ordering;

use super::{
    durations::{DURATION, duration},
    format::format,
    zone,
};
use crate::{
    call::{
        Call, CallResult, Function,
        Parameter::{self, Int, Str},
    },
    format::to_string,
    value::{IntType, Location, SECOND, Time, Value},
};

pub(super) const TIME: Parameter = Parameter::Named("time.Time");

pub(super) const NAME_METHODS: &[Function] = &[Function::new("String", &[], string)];

pub(super) const METHODS: &[Function] = &[
    Function::new("Format", &[Str], |call| {
        format(call, call.string(0), &receiver(call))
    }),
    Function::new("String", &[], string),
    Function::new("Unix", &[], |call| unix(call, 1)),
    Function::new("UnixMilli", &[], |call| unix(call, 1_000)),
    Function::new("UnixMicro", &[], |call| unix(call, 1_000_000)),
    Function::new("UnixNano", &[], |call| unix(call, SECOND)),
    Function::new("UTC", &[], |call| {
        let time = receiver(call);
        zone::store(call, Time::utc(time.seconds, time.nanoseconds))
    }),
    Function::new("Local", &[], |call| {
        let location = Location::Local;
        zone::store(
            call,
            Time {
                location,
                ..receiver(call)
            },
        )
    }),
    Function::new("Year", &[], |call| {
        Ok(Value::int(receiver(call).civil().year))
    }),
    Function::new("Month", &[], |call| {
        Ok(Value::Int(receiver(call).civil().month, IntType::Month))
    }),
    Function::new("Day", &[], |call| {
        Ok(Value::int(receiver(call).civil().day))
    }),
    Function::new("Hour", &[], |call| {
        Ok(Value::int(receiver(call).civil().hour))
    }),
    Function::new("Minute", &[], |call| {
        Ok(Value::int(receiver(call).civil().minute))
    }),
    Function::new("Second", &[], |call| {
        Ok(Value::int(receiver(call).civil().second))
    }),
    Function::new("Nanosecond", &[], |call| {
        Ok(Value::int(receiver(call).nanoseconds))
    }),
    Function::new("Weekday", &[], |call| {
        Ok(Value::Int(receiver(call).weekday(), IntType::Weekday))
    }),
    Function::new("YearDay", &[], |call| {
        Ok(Value::int(receiver(call).day_of_year()))
    }),
    Function::new("IsZero", &[], |call| {
        Ok(Value::Bool(receiver(call).since_zero() == 0))
    }),
    Function::new("IsDST", &[], |call| {
        let time = receiver(call);
        let rules = || {
            call.environment
                .local_zone()
                .to_offset_info(time.timestamp())
        };
        Ok(Value::Bool(
            time.location == Location::Local && rules().dst().is_dst(),
        ))
    }),
    Function::new("Add", &[DURATION], |call| {
        zone::add(call, receiver(call), call.int(0))
    }),
    Function::new("AddDate", &[Int, Int, Int], |call| {
        let mut civil = receiver(call).civil();
        civil.year = civil.year.wrapping_add(call.int(0));
        civil.month = civil.month.wrapping_add(call.int(1));
        civil.day = civil.day.wrapping_add(call.int(2));
        zone::with_civil(call, receiver(call), &civil)
    }),
    Function::new("Sub", &[TIME], |call| {
        Ok(duration(receiver(call).since(&time_of(call.value(0)))))
    }),
    Function::new("Before", &[TIME], |call| {
        Ok(Value::Bool(compare(call).is_lt()))
    }),
    Function::new("After", &[TIME], |call| {
        Ok(Value::Bool(compare(call).is_gt()))
    }),
    Function::new("Equal", &[TIME], |call| {
        Ok(Value::Bool(compare(call).is_eq()))
    }),
    Function::new("Compare", &[TIME], |call| {
        Ok(Value::int(compare(call) as i64))
    }),
    Function::new("Truncate", &[DURATION], |call| {
        zone::add(call, receiver(call), -remainder(call))
    }),
    Function::new("Round", &[DURATION], |call| {
        let down = remainder(call);
        let up = call.int(0).max(1) - down;
        zone::add(call, receiver(call), if down < up { -down } else { up })
    }),
];

/// Returns the time that a receiver or a [`TIME`] argument is known to be.
pub(super) fn time_of(value: Value<'_>) -> Time<'_> {
    match value {
        Value::Time(time) => *time,
        _ => Time::ZERO,
    }
}

fn receiver<'a>(call: &Call<'a, '_>) -> Time<'a> {
    time_of(call.receiver)
}

fn string<'a>(call: &Call<'a, '_>) -> CallResult<'a> {
    Ok(Value::Str(to_string(call.heap, call.receiver)?))
}

fn unix<'a>(call: &Call<'a, '_>, per_second: i64) -> CallResult<'a> {
    let time = receiver(call);
    let whole = time.seconds.wrapping_mul(per_second);
    Ok(Value::int64(
        whole.wrapping_add(time.nanoseconds / (SECOND / per_second)),
    ))
}

fn compare(call: &Call<'_, '_>) -> Ordering {
    receiver(call).since(&time_of(call.value(0))).cmp(&0)
}

/// Returns how far the time is after a multiple of the argument.
fn remainder(call: &Call<'_, '_>) -> i64 {
    receiver(call)
        .since_zero()
        .rem_euclid(call.int(0).max(1).into()) as i64
}
