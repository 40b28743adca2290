//! Splits a layout, which shows how to write `Mon Jan 2 15:04:05 MST 2006`, into its parts.

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Part {
    Literal(u8),
    Year,
    ShortYear,
    Number(Unit, Padding),
    MonthName {
        is_short: bool,
    },
    WeekdayName {
        is_short: bool,
    },
    /// The words for before and after noon.
    Meridiem([&'static str; 2]),
    ZoneName,
    /// `parts` counts hours, minutes and seconds. With `has_z`, UTC is written as `Z`.
    Offset {
        parts: usize,
        separator: &'static str,
        has_z: bool,
    },
    Fraction {
        separator: u8,
        digits: usize,
        is_trimmed: bool,
    },
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Unit {
    Month,
    Day,
    DayOfYear,
    Hour,
    Hour12,
    Minute,
    Second,
}

impl Unit {
    pub(super) fn width(self) -> usize {
        if self == Self::DayOfYear { 3 } else { 2 }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Padding {
    None,
    Zeros,
    Spaces,
}

/// What follows the `-` or `Z` of an offset, with its number of parts and their separator.
const OFFSETS: [(&str, usize, &str); 5] = [
    ("070000", 3, ""),
    ("07:00:00", 3, ":"),
    ("0700", 2, ""),
    ("07:00", 2, ":"),
    ("07", 1, ""),
];

pub(super) fn parts(mut layout: &[u8]) -> impl Iterator<Item = Part> + Clone {
    std::iter::from_fn(move || {
        let literal = (Part::Literal(*layout.first()?), 1);
        let (part, length) = first_field(layout).unwrap_or(literal);
        layout = &layout[length..];
        Some(part)
    })
}

/// Returns the field that `layout` starts with, and its length.
fn first_field(layout: &[u8]) -> Option<(Part, usize)> {
    let number = |unit, padding, length| (Part::Number(unit, padding), length);
    let ends_word = || !layout.get(3).is_some_and(u8::is_ascii_lowercase);
    Some(match layout {
        [b'J', ..] if layout.starts_with(b"January") => (Part::MonthName { is_short: false }, 7),
        [b'J', b'a', b'n', ..] if ends_word() => (Part::MonthName { is_short: true }, 3),
        [b'M', ..] if layout.starts_with(b"Monday") => (Part::WeekdayName { is_short: false }, 6),
        [b'M', b'o', b'n', ..] if ends_word() => (Part::WeekdayName { is_short: true }, 3),
        [b'M', b'S', b'T', ..] => (Part::ZoneName, 3),
        [b'P', b'M', ..] => (Part::Meridiem(["AM", "PM"]), 2),
        [b'p', b'm', ..] => (Part::Meridiem(["am", "pm"]), 2),
        [b'2', b'0', b'0', b'6', ..] => (Part::Year, 4),
        [b'0', b'6', ..] => (Part::ShortYear, 2),
        [b'0', b'0', b'2', ..] => number(Unit::DayOfYear, Padding::Zeros, 3),
        [b'_', b'_', b'2', ..] => number(Unit::DayOfYear, Padding::Spaces, 3),
        [b'_', b'2', ..] if !layout.starts_with(b"_2006") => number(Unit::Day, Padding::Spaces, 2),
        [b'1', b'5', ..] => number(Unit::Hour, Padding::Zeros, 2),
        [b'0', digit, ..] => number(unit(*digit)?, Padding::Zeros, 2),
        [sign @ (b'-' | b'Z'), rest @ ..] => {
            let mut offsets = OFFSETS.into_iter();
            let (text, parts, separator) =
                offsets.find(|own| rest.starts_with(own.0.as_bytes()))?;
            let has_z = *sign == b'Z';
            (
                Part::Offset {
                    parts,
                    separator,
                    has_z,
                },
                1 + text.len(),
            )
        }
        &[separator @ (b'.' | b','), digit @ (b'0' | b'9'), ..] => {
            let digits = layout[1..].iter().take_while(|own| **own == digit).count();
            if layout.get(1 + digits).is_some_and(u8::is_ascii_digit) {
                return None;
            }
            let is_trimmed = digit == b'9';
            (
                Part::Fraction {
                    separator,
                    digits,
                    is_trimmed,
                },
                1 + digits,
            )
        }
        _ => number(unit(*layout.first()?)?, Padding::None, 1),
    })
}

fn unit(digit: u8) -> Option<Unit> {
    let units = [
        Unit::Month,
        Unit::Day,
        Unit::Hour12,
        Unit::Minute,
        Unit::Second,
    ];
    units.get(usize::from(digit.checked_sub(b'1')?)).copied()
}
