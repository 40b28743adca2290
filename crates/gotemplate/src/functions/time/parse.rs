//! Reads a time with a layout.

use bstr::ByteSlice as _;

use super::layout::{Padding, Part, Unit, parts};
use crate::value::{Civil, MONTHS, Time, WEEKDAYS};

pub(super) struct Parsed<'t> {
    pub(super) civil: Civil,
    pub(super) nanoseconds: i64,
    pub(super) offset: Option<i64>,
    /// It is empty if the text names no zone.
    pub(super) zone: &'t str,
}

#[derive(Default)]
struct Reader<'t> {
    rest: &'t [u8],
    year: i64,
    month: Option<i64>,
    day: Option<i64>,
    day_of_year: Option<i64>,
    hour: i64,
    is_afternoon: Option<bool>,
    minute: i64,
    second: i64,
    nanoseconds: i64,
    offset: Option<i64>,
    zone: &'t str,
    is_utc: bool,
}

pub(super) fn parse<'t>(layout: &[u8], text: &'t [u8]) -> Option<Parsed<'t>> {
    let mut reader = Reader {
        rest: text,
        ..Reader::default()
    };
    let mut parts = parts(layout).peekable();
    while let Some(part) = parts.next() {
        reader.read(part)?;
        match part {
            Part::Literal(b' ') => while parts.next_if_eq(&part).is_some() {},
            // Seconds may have a fraction that the layout doesn't show.
            Part::Number(Unit::Second, _) => {
                let next = parts.clone().find(|part| !matches!(part, Part::Literal(_)));
                if !matches!(next, Some(Part::Fraction { .. })) {
                    reader.optional_fraction()?;
                }
            }
            _ => {}
        }
    }
    reader.finish()
}

impl<'t> Reader<'t> {
    fn read(&mut self, part: Part) -> Option<()> {
        match part {
            Part::Literal(b' ') if self.rest.is_empty() => {}
            Part::Literal(b' ') => {
                self.skip(" ").then_some(())?;
                while self.skip(" ") {}
            }
            Part::Literal(byte) => self.rest = self.rest.strip_prefix(&[byte])?,
            Part::Year => self.year = self.number(4, 4)?,
            Part::ShortYear => {
                let year: i64 = self.take(2)?.parse().ok()?;
                self.year = year + if year >= 69 { 1900 } else { 2000 };
            }
            Part::Number(unit, padding) => self.unit(unit, padding)?,
            Part::MonthName { is_short } => self.month = Some(self.name(&MONTHS, is_short)? + 1),
            Part::WeekdayName { is_short } => _ = self.name(&WEEKDAYS, is_short)?,
            Part::Meridiem(words) => {
                self.is_afternoon = Some(words.iter().position(|word| self.skip(word))? == 1);
            }
            Part::ZoneName if self.skip("UTC") => self.is_utc = true,
            Part::ZoneName => self.zone = self.take(zone_length(self.rest)?)?,
            Part::Offset { has_z: true, .. } if self.skip("Z") => self.is_utc = true,
            Part::Offset {
                parts, separator, ..
            } => {
                let (_, sign) = [("+", 1), ("-", -1)]
                    .into_iter()
                    .find(|own| self.skip(own.0))?;
                let mut seconds = 3600 * self.number(2, 2).filter(|hours| *hours <= 24)?;
                for scale in [60, 1].iter().take(parts - 1) {
                    self.skip(separator).then_some(())?;
                    seconds += scale * self.number(2, 2).filter(|count| *count <= 60)?;
                }
                self.offset = Some(sign * seconds);
            }
            Part::Fraction {
                is_trimmed: true, ..
            } => self.optional_fraction()?,
            Part::Fraction { digits, .. } => self.fraction(digits)?,
        }
        Some(())
    }

    fn unit(&mut self, unit: Unit, padding: Padding) -> Option<()> {
        let width = unit.width();
        if padding == Padding::Spaces {
            (1..width).for_each(|_| _ = self.skip(" "));
        }
        let is_fixed = padding == Padding::Zeros && unit != Unit::Hour;
        let number = self.number(if is_fixed { width } else { 1 }, width)?;
        match (unit, number) {
            (Unit::Month, 1..=12) => self.month = Some(number),
            (Unit::Day, _) => self.day = Some(number),
            (Unit::DayOfYear, _) => self.day_of_year = Some(number),
            (Unit::Hour, 0..24) | (Unit::Hour12, 0..=12) => self.hour = number,
            (Unit::Minute, 0..60) => self.minute = number,
            (Unit::Second, 0..60) => self.second = number,
            _ => return None,
        }
        Some(())
    }

    fn skip(&mut self, prefix: &str) -> bool {
        let rest = self.rest.strip_prefix(prefix.as_bytes());
        rest.map(|rest| self.rest = rest).is_some()
    }

    fn take(&mut self, length: usize) -> Option<&'t str> {
        let (taken, rest) = self.rest.split_at_checked(length)?;
        self.rest = rest;
        taken.to_str().ok()
    }

    fn number(&mut self, min_digits: usize, max_digits: usize) -> Option<i64> {
        let digits = count_digits(&self.rest[..max_digits.min(self.rest.len())]);
        (digits >= min_digits).then_some(())?;
        self.take(digits)?.parse().ok()
    }

    fn name(&mut self, names: &[&str], is_short: bool) -> Option<i64> {
        (0..).zip(names).find_map(|(index, name)| {
            let name = if is_short { &name[..3] } else { name };
            let (start, rest) = self.rest.split_at_checked(name.len())?;
            start.eq_ignore_ascii_case(name.as_bytes()).then(|| {
                self.rest = rest;
                index
            })
        })
    }

    fn optional_fraction(&mut self) -> Option<()> {
        match self.rest {
            [b'.' | b',', b'0'..=b'9', ..] => self.fraction(count_digits(&self.rest[1..])),
            _ => Some(()),
        }
    }

    fn fraction(&mut self, digits: usize) -> Option<()> {
        (self.skip(".") || self.skip(",")).then_some(())?;
        let places = digits.min(9);
        let number: u32 = self.take(places)?.parse().ok()?;
        self.nanoseconds = i64::from(number) * 10_i64.pow(9 - places as u32);
        self.rest = self.rest.get(digits - places..)?;
        Some(())
    }

    fn finish(self) -> Option<Parsed<'t>> {
        let hour = match (self.is_afternoon, self.hour) {
            (Some(true), hour @ ..12) => hour + 12,
            (Some(false), 12) => 0,
            (_, hour) => hour,
        };
        let (month, day) = match self.day_of_year {
            Some(day) => (1, day),
            None => (self.month.unwrap_or(1), self.day.unwrap_or(1)),
        };
        let (year, minute, second) = (self.year, self.minute, self.second);
        let written = Civil {
            year,
            month,
            day,
            hour,
            minute,
            second,
        };
        // A day that doesn't exist carries over, and so changes one of the other fields.
        let civil = Time::utc(written.seconds(), 0).civil();
        let is_valid = self.rest.is_empty()
            && civil.year == year
            && self.month.is_none_or(|month| month == civil.month)
            && self.day.is_none_or(|day| day == civil.day);
        is_valid.then_some(Parsed {
            civil,
            nanoseconds: self.nanoseconds,
            offset: self.offset,
            zone: if self.is_utc { "UTC" } else { self.zone },
        })
    }
}

fn count_digits(text: &[u8]) -> usize {
    text.iter().take_while(|byte| byte.is_ascii_digit()).count()
}

/// Returns the length of the zone abbreviation that `text` starts with.
fn zone_length(text: &[u8]) -> Option<usize> {
    let capitals = text
        .iter()
        .take(6)
        .take_while(|byte| byte.is_ascii_uppercase());
    match (text, capitals.count()) {
        _ if text.len() < 3 => None,
        ([b'G', b'M', b'T', rest @ ..], _) => Some(3 + signed_hours_length(rest).unwrap_or(0)),
        _ if text.starts_with(b"ChST") || text.starts_with(b"MeST") => Some(4),
        (_, 0) => signed_hours_length(text),
        (_, 3) => Some(3),
        (_, 4) if text.starts_with(b"WITA") => Some(4),
        (_, length @ (4 | 5)) if text[length - 1] == b'T' => Some(length),
        _ => None,
    }
}

fn signed_hours_length(text: &[u8]) -> Option<usize> {
    let [b'+' | b'-', rest @ ..] = text else {
        return None;
    };
    let digits = count_digits(rest);
    let hours: u8 = rest[..digits].to_str().ok()?.parse().ok()?;
    (hours < 24).then_some(1 + digits)
}
