//! Moves times between zones and along the time line.

use jiff::tz::{Offset, TimeZone};

use super::parse::Parsed;
use crate::{
    call::{Call, CallResult},
    fault::Limit,
    value::{Civil, Location, SECOND, Time, Value},
};

/// Returns the current time in UTC.
pub(super) fn now<'a>(call: &Call<'a, '_>) -> Time<'a> {
    Time::fixed(call.environment.now(), Offset::UTC, "UTC")
}

/// Returns the zone with this name. As in Helm, an unknown name means UTC.
pub(super) fn named(call: &Call<'_, '_>, name: &[u8]) -> Result<TimeZone, Limit> {
    Ok(match str::from_utf8(name) {
        Ok("Local") => call.environment.local_zone().clone(),
        Ok("" | "UTC") | Err(_) => TimeZone::UTC,
        Ok(name) => {
            call.heap.step(200 + name.len())?;
            // jiff ignores case, and Go doesn't.
            let zone = TimeZone::get(name).ok();
            zone.filter(|zone| zone.iana_name() == Some(name))
                .unwrap_or(TimeZone::UTC)
        }
    })
}

pub(super) fn in_zone<'a>(
    call: &Call<'a, '_>,
    time: Time<'a>,
    zone: &TimeZone,
) -> Result<Time<'a>, Limit> {
    call.heap.step(10)?;
    let rules = zone.to_offset_info(time.timestamp());
    let abbreviation = call.heap.copy(rules.abbreviation().as_bytes())?;
    Ok(Time {
        offset: rules.offset().seconds().into(),
        zone: str::from_utf8(abbreviation).unwrap_or_default(),
        location: Location::Fixed,
        ..time
    })
}

pub(super) fn local<'a>(call: &Call<'a, '_>, time: Time<'a>) -> Result<Time<'a>, Limit> {
    Ok(Time {
        location: Location::Local,
        ..in_zone(call, time, call.environment.local_zone())?
    })
}

/// Stores a time whose instant has changed, with the offset that its location has then.
pub(super) fn store<'a>(call: &Call<'a, '_>, time: Time<'a>) -> CallResult<'a> {
    let time = match time.location {
        Location::Fixed => time,
        Location::Local => local(call, time)?,
    };
    Ok(Value::Time(call.heap.store(time)?))
}

pub(super) fn add<'a>(call: &Call<'a, '_>, time: Time<'a>, duration: i64) -> CallResult<'a> {
    let sum = time.nanoseconds + duration % SECOND;
    let seconds = time
        .seconds
        .wrapping_add(duration / SECOND + sum.div_euclid(SECOND));
    let nanoseconds = sum.rem_euclid(SECOND);
    store(
        call,
        Time {
            seconds,
            nanoseconds,
            ..time
        },
    )
}

/// Returns `time` changed to show `civil` in its location.
pub(super) fn with_civil<'a>(call: &Call<'a, '_>, time: Time<'a>, civil: &Civil) -> CallResult<'a> {
    call.heap.step(10)?;
    let shown = civil.seconds();
    let offset = match time.location {
        Location::Fixed => time.offset,
        // Around a change of offset, the second lookup picks the same side as Go.
        Location::Local => {
            let at = |seconds| Time::utc(seconds, 0).offset_in(call.environment.local_zone());
            at(shown.wrapping_sub(at(shown)))
        }
    };
    let seconds = shown.wrapping_sub(offset);
    store(call, Time { seconds, ..time })
}

/// Returns the time that was parsed. It is local unless its zone or its offset says otherwise.
pub(super) fn resolve<'a>(call: &Call<'a, '_>, parsed: &Parsed<'a>) -> CallResult<'a> {
    let shown = Time::utc(parsed.civil.seconds(), parsed.nanoseconds);
    let (zone, location) = (parsed.zone, Location::Local);
    let time = match (zone, parsed.offset) {
        ("UTC", _) => shown,
        ("", None) => return with_civil(call, Time { location, ..shown }, &parsed.civil),
        (_, Some(offset)) => {
            let seconds = shown.seconds - offset;
            let fixed = Time {
                seconds,
                offset,
                zone,
                ..shown
            };
            let local = local(call, fixed)?;
            let is_local = local.offset == offset && (zone.is_empty() || zone == local.zone);
            if is_local { local } else { fixed }
        }
        (_, None) => match local_offset_named(call, &shown, zone)? {
            Some(offset) => Time {
                seconds: shown.seconds - offset,
                location,
                ..shown
            },
            // Go reads the clock as UTC, even after `GMT+3`.
            None => {
                let hours = zone
                    .strip_prefix("GMT")
                    .and_then(|hours| hours.parse().ok());
                Time {
                    offset: 3600 * hours.unwrap_or(0),
                    zone,
                    ..shown
                }
            }
        },
    };
    store(call, time)
}

/// Returns the offset that the local zone has under this abbreviation, at or near `time`.
fn local_offset_named(
    call: &Call<'_, '_>,
    time: &Time<'_>,
    abbreviation: &str,
) -> Result<Option<i64>, Limit> {
    call.heap.step(100)?;
    let (zone, at) = (call.environment.local_zone(), time.timestamp());
    let changes = zone.preceding(at).take(4).chain(zone.following(at).take(4));
    let instants = std::iter::once(at).chain(changes.map(|change| change.timestamp()));
    let mut rules = instants.map(|instant| zone.to_offset_info(instant));
    let found = rules.find(|rules| rules.abbreviation() == abbreviation);
    Ok(found.map(|rules| rules.offset().seconds().into()))
}
