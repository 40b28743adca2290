//! Go's times and durations.

use std::fmt;

use jiff::{Timestamp, civil::Date, tz::Offset, tz::TimeZone};

/// One second, as a duration.
pub(crate) const SECOND: i64 = 1_000_000_000;

pub(crate) const MONTHS: [&str; 12] = [
    "January",
    "February",
    "March",
    "April",
    "May",
    "June",
    "July",
    "August",
    "September",
    "October",
    "November",
    "December",
];
pub(crate) const WEEKDAYS: [&str; 7] = [
    "Sunday",
    "Monday",
    "Tuesday",
    "Wednesday",
    "Thursday",
    "Friday",
    "Saturday",
];

/// The calendar repeats after 400 years, which extends jiff's range of years to Go's.
const CYCLE_SECONDS: i64 = 146_097 * 86_400;
const YEAR_ONE_TO_1970_SECONDS: i64 = 62_135_596_800;

#[derive(Clone, Copy, PartialEq)]
pub struct Time<'a> {
    /// The Unix time.
    pub(crate) seconds: i64,
    pub(crate) nanoseconds: i64,
    /// Seconds east of UTC.
    pub(crate) offset: i64,
    /// The zone's abbreviation, which may be empty.
    pub(crate) zone: &'a str,
    pub(crate) location: Location,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Location {
    /// The offset and the abbreviation are the same at all times.
    Fixed,
    Local,
}

/// What a calendar and a clock show.
pub(crate) struct Civil {
    pub(crate) year: i64,
    pub(crate) month: i64,
    pub(crate) day: i64,
    pub(crate) hour: i64,
    pub(crate) minute: i64,
    pub(crate) second: i64,
}

impl Civil {
    /// Returns the Unix time at which UTC shows this. A field that is out of range carries over.
    pub(crate) fn seconds(&self) -> i64 {
        let months = i128::from(self.year) * 12 + i128::from(self.month) - 1;
        let (cycles, month) = (months.div_euclid(4800), months.rem_euclid(4800));
        let first = Date::constant((month / 12) as i16, (month % 12 + 1) as i8, 1);
        let start = first.duration_since(Date::constant(1970, 1, 1)).as_secs();
        let hours = (i128::from(self.day) - 1) * 24 + i128::from(self.hour);
        let rest = (hours * 60 + i128::from(self.minute)) * 60 + i128::from(self.second);
        (cycles * i128::from(CYCLE_SECONDS) + i128::from(start) + rest) as i64
    }
}

impl<'a> Time<'a> {
    pub(crate) const ZERO: Self = Self::utc(-YEAR_ONE_TO_1970_SECONDS, 0);

    pub(crate) const fn utc(seconds: i64, nanoseconds: i64) -> Self {
        Self {
            seconds,
            nanoseconds,
            offset: 0,
            zone: "UTC",
            location: Location::Fixed,
        }
    }

    pub(crate) fn fixed(timestamp: Timestamp, offset: Offset, zone: &'a str) -> Self {
        let nanoseconds = i64::from(timestamp.subsec_nanosecond());
        let seconds = timestamp.as_second() + nanoseconds.div_euclid(SECOND);
        Self {
            offset: offset.seconds().into(),
            zone,
            ..Self::utc(seconds, nanoseconds.rem_euclid(SECOND))
        }
    }

    /// Returns the nanoseconds since the zero time, by which Go compares and rounds times.
    pub(crate) fn since_zero(&self) -> i128 {
        let seconds = self.seconds.wrapping_add(YEAR_ONE_TO_1970_SECONDS);
        i128::from(seconds) * i128::from(SECOND) + i128::from(self.nanoseconds)
    }

    /// Returns the duration since `earlier`, or the nearest one that fits.
    pub(crate) fn since(&self, earlier: &Time<'_>) -> i64 {
        let difference = self.since_zero() - earlier.since_zero();
        difference.clamp(i64::MIN.into(), i64::MAX.into()) as i64
    }

    /// Returns an instant in jiff's range for which every zone has the same rules as for this time.
    pub(crate) fn timestamp(&self) -> Timestamp {
        let seconds = match self.seconds {
            late if late > 3 * CYCLE_SECONDS => 2 * CYCLE_SECONDS + late % CYCLE_SECONDS,
            other => other.max(-CYCLE_SECONDS),
        };
        Timestamp::from_second(seconds).unwrap_or_default()
    }

    pub(crate) fn offset_in(&self, zone: &TimeZone) -> i64 {
        zone.to_offset(self.timestamp()).seconds().into()
    }

    /// Returns the years to add, and the date and time in the 400 years from 1970.
    fn in_cycle(&self) -> (i64, jiff::civil::DateTime) {
        let shown = self.seconds.wrapping_add(self.offset);
        let timestamp = Timestamp::from_second(shown.rem_euclid(CYCLE_SECONDS));
        let years = shown.div_euclid(CYCLE_SECONDS) * 400;
        (
            years,
            Offset::UTC.to_datetime(timestamp.unwrap_or_default()),
        )
    }

    pub(crate) fn civil(&self) -> Civil {
        let (years, shown) = self.in_cycle();
        Civil {
            year: years + i64::from(shown.year()),
            month: shown.month().into(),
            day: shown.day().into(),
            hour: shown.hour().into(),
            minute: shown.minute().into(),
            second: shown.second().into(),
        }
    }

    /// Sunday is 0.
    pub(crate) fn weekday(&self) -> i64 {
        self.in_cycle().1.weekday().to_sunday_zero_offset().into()
    }

    pub(crate) fn day_of_year(&self) -> i64 {
        self.in_cycle().1.day_of_year().into()
    }

    /// Returns the offset's sign, and then this many of its hours, minutes and seconds.
    pub(crate) fn offset_text(&self, parts: usize, separator: &str) -> String {
        let sign = if self.offset / 60 < 0 { '-' } else { '+' };
        let size = self.offset.abs();
        let mut text = format!("{sign}{:02}", size / 3600);
        for part in [size / 60 % 60, size % 60].iter().take(parts - 1) {
            text += &format!("{separator}{part:02}");
        }
        text
    }

    /// Returns the zone's abbreviation, or its offset if it has none.
    pub(crate) fn zone_text(&self) -> String {
        match self.zone {
            "" => self.offset_text(2, ""),
            zone => zone.to_owned(),
        }
    }

    fn date_and_clock(&self, separator: char) -> String {
        let Civil {
            year,
            month,
            day,
            hour,
            minute,
            second,
        } = self.civil();
        let width = 4 + usize::from(year < 0);
        let fraction = fraction(self.nanoseconds.unsigned_abs(), 9);
        let date = format!("{year:0width$}-{month:02}-{day:02}");
        format!("{date}{separator}{hour:02}:{minute:02}:{second:02}{fraction}")
    }

    /// Returns the text that JSON and YAML have for the time.
    pub(crate) fn rfc3339(&self) -> String {
        match self.offset {
            0 => self.date_and_clock('T') + "Z",
            _ => self.date_and_clock('T') + &self.offset_text(2, ":"),
        }
    }
}

impl fmt::Display for Time<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (offset, zone) = (self.offset_text(2, ""), self.zone_text());
        write!(f, "{} {offset} {zone}", self.date_and_clock(' '))
    }
}

/// Returns a point and `number` as that many decimal `places`, without trailing zeros. It is empty
/// for 0.
pub(crate) fn fraction(number: u64, places: usize) -> String {
    let text = format!(".{number:0places$}");
    text.trim_end_matches(['0', '.']).to_owned()
}

pub(crate) fn duration_text(nanoseconds: i64) -> String {
    let sign = if nanoseconds < 0 { "-" } else { "" };
    let size = nanoseconds.unsigned_abs();
    let (places, unit) = match size {
        1..1_000 => (0, "ns"),
        1_000..1_000_000 => (3, "µs"),
        1_000_000..1_000_000_000 => (6, "ms"),
        _ => (9, "s"),
    };
    let scale = 10_u64.pow(places);
    let (whole, fraction) = (size / scale, fraction(size % scale, places as usize));
    let whole = match (unit, whole) {
        ("s", 3600..) => format!("{}h{}m{}", whole / 3600, whole / 60 % 60, whole % 60),
        ("s", 60..) => format!("{}m{}", whole / 60, whole % 60),
        _ => whole.to_string(),
    };
    format!("{sign}{whole}{fraction}{unit}")
}

pub(crate) fn month_name(month: i64) -> String {
    name(&MONTHS, 1, month, "Month")
}

pub(crate) fn weekday_name(day: i64) -> String {
    name(&WEEKDAYS, 0, day, "Weekday")
}

fn name(names: &[&str], first: i64, number: i64, type_name: &str) -> String {
    match (first..).zip(names).find(|(own, _)| *own == number) {
        Some((_, name)) => (*name).to_owned(),
        None => format!("%!{type_name}({})", number.cast_unsigned()),
    }
}
