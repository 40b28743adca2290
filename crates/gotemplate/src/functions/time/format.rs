//! Writes a time with a layout.

use super::layout::{Padding, Part, Unit, parts};
use crate::{
    call::{Call, CallResult},
    value::{MONTHS, Time, WEEKDAYS, fraction},
};

pub(super) fn format<'a>(call: &Call<'a, '_>, layout: &[u8], time: &Time<'_>) -> CallResult<'a> {
    call.heap.step(10 + 5 * layout.len())?;
    let civil = time.civil();
    let name = |name: &str, is_short| if is_short { &name[..3] } else { name }.to_owned();
    let mut out = Vec::new();
    for part in parts(layout) {
        let text = match part {
            Part::Literal(byte) => {
                out.push(byte);
                continue;
            }
            Part::Year => format!("{:01$}", civil.year, 4 + usize::from(civil.year < 0)),
            Part::ShortYear => format!("{:02}", civil.year.abs() % 100),
            Part::Number(unit, padding) => {
                let number = match unit {
                    Unit::Month => civil.month,
                    Unit::Day => civil.day,
                    Unit::DayOfYear => time.day_of_year(),
                    Unit::Hour => civil.hour,
                    Unit::Hour12 => (civil.hour + 11) % 12 + 1,
                    Unit::Minute => civil.minute,
                    Unit::Second => civil.second,
                };
                match padding {
                    Padding::None => number.to_string(),
                    Padding::Zeros => format!("{number:00$}", unit.width()),
                    Padding::Spaces => format!("{number:0$}", unit.width()),
                }
            }
            Part::MonthName { is_short } => name(MONTHS[civil.month as usize - 1], is_short),
            Part::WeekdayName { is_short } => name(WEEKDAYS[time.weekday() as usize], is_short),
            Part::Meridiem(words) => words[usize::from(civil.hour >= 12)].to_owned(),
            Part::ZoneName => {
                // A parsed name can be as long as the text that it came from.
                call.heap.scan(time.zone.len())?;
                time.zone_text()
            }
            Part::Offset { has_z: true, .. } if time.offset == 0 => "Z".to_owned(),
            Part::Offset {
                parts, separator, ..
            } => time.offset_text(parts, separator),
            Part::Fraction {
                separator,
                digits,
                is_trimmed,
            } => {
                let places = digits.min(9);
                let number = time.nanoseconds.unsigned_abs() / 10_u64.pow(9 - places as u32);
                let text = if is_trimmed {
                    fraction(number, places)
                } else {
                    format!(".{number:0places$}")
                };
                if separator == b',' {
                    text.replace('.', ",")
                } else {
                    text
                }
            }
        };
        call.heap.check_room(out.len() + text.len())?;
        out.extend_from_slice(text.as_bytes());
    }
    call.text(out)
}
