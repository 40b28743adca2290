//! Parses TOML. Unlike YAML and JSON, it keeps integers and times.

use jiff::{civil, tz::Offset};
use toml::{
    Spanned,
    de::{DeTable, DeValue},
    value::{self, Datetime},
};

use super::{
    super::toml::{LOCAL_DATE, LOCAL_DATETIME, LOCAL_TIME},
    parsed::{Cost, Parsed},
};
use crate::{
    fault::Limit,
    heap::Heap,
    value::{ListType, MapType, Time, Value},
};

const COST: Cost = Cost {
    per_call: 50,
    per_4_bytes: 3,
    per_value: 30,
    // A line break or a comment is no value, but the parser stores a token for it.
    separators: b",=.[{\n#",
};

enum Problem {
    Limit(Limit),
    /// A byte offset, and what is wrong there.
    Invalid(usize, String),
}

impl From<Limit> for Problem {
    fn from(limit: Limit) -> Self {
        Self::Limit(limit)
    }
}

pub(super) fn parse<'a>(heap: &Heap<'a>, text: &[u8]) -> Result<Parsed<'a>, Limit> {
    COST.charge(heap, text)?;
    match document(heap, text) {
        Ok(value) => Ok(Ok(value)),
        Err(Problem::Limit(limit)) => Err(limit),
        Err(Problem::Invalid(offset, why)) => {
            let line = 1 + memchr::memchr_iter(b'\n', &text[..offset.min(text.len())]).count();
            Ok(Err(format!("toml: line {line}: {why}")))
        }
    }
}

fn document<'a>(heap: &Heap<'a>, text: &[u8]) -> Result<Value<'a>, Problem> {
    let source = str::from_utf8(text)
        .map_err(|error| Problem::Invalid(error.valid_up_to(), "invalid UTF-8".to_owned()))?;
    let root = DeTable::parse(source).map_err(|error| match error.message() {
        message if message.contains("recursion") => Limit::ValueDepth.into(),
        message => Problem::Invalid(error.span().unwrap_or_default().start, message.to_owned()),
    })?;
    Converter { heap, text }.table(root.get_ref(), 0)
}

struct Converter<'a, 'c> {
    heap: &'c Heap<'a>,
    text: &'c [u8],
}

impl<'a> Converter<'a, '_> {
    fn table(&self, table: &DeTable<'_>, depth: usize) -> Result<Value<'a>, Problem> {
        let mut entries = Vec::with_capacity(table.len());
        for (key, value) in table {
            let key = self.heap.copy(key.get_ref().as_bytes())?;
            entries.push((key, self.value(value, depth + 1)?));
        }
        Ok(Value::Map(self.heap.map(MapType::Any, &entries)?))
    }

    fn value(&self, value: &Spanned<DeValue<'_>>, depth: usize) -> Result<Value<'a>, Problem> {
        self.heap.visit(depth, 0)?;
        let converted = match value.get_ref() {
            DeValue::String(text) => Some(self.heap.string(text.as_bytes())?),
            DeValue::Boolean(flag) => Some(Value::Bool(*flag)),
            DeValue::Integer(integer) => {
                let number = i64::from_str_radix(integer.as_str(), integer.radix());
                number.ok().map(Value::int64)
            }
            DeValue::Float(float) => {
                let is_in_range = |it: &f64| !it.is_infinite() || float.as_str().ends_with("inf");
                let number = float.as_str().parse().ok();
                number.filter(is_in_range).map(Value::Float)
            }
            DeValue::Datetime(datetime) => self.time(datetime)?,
            DeValue::Table(table) => Some(self.table(table, depth)?),
            DeValue::Array(items) => {
                // Tables under `[[name]]` headers make a list of another type than inline tables.
                let has_headers = items.first().is_some_and(|first| {
                    first.get_ref().is_table() && self.text.get(first.span().start) != Some(&b'{')
                });
                let list_type = match has_headers {
                    true => ListType::Maps,
                    false => ListType::Any,
                };
                let items = items.iter().map(|item| self.value(item, depth + 1));
                let items = items.collect::<Result<Vec<_>, _>>()?;
                Some(self.heap.list(list_type, &items)?)
            }
        };
        converted
            .ok_or_else(|| Problem::Invalid(value.span().start, "value out of range".to_owned()))
    }

    fn time(&self, datetime: &Datetime) -> Result<Option<Value<'a>>, Limit> {
        let minutes = match datetime.offset {
            Some(value::Offset::Custom { minutes }) => minutes,
            _ => 0,
        };
        let zone = match (datetime.date, datetime.time, datetime.offset) {
            (None, ..) => LOCAL_TIME,
            (_, None, _) => LOCAL_DATE,
            (.., None) => LOCAL_DATETIME,
            _ if minutes == 0 => "UTC",
            _ => "",
        };
        let time = Offset::from_seconds(i32::from(minutes) * 60).and_then(|offset| {
            let timestamp = offset.to_timestamp(civil_datetime(datetime)?)?;
            Ok(Time::fixed(timestamp, offset, zone))
        });
        let stored = time.ok().map(|time| self.heap.store(time)).transpose()?;
        Ok(stored.map(Value::Time))
    }
}

fn civil_datetime(datetime: &Datetime) -> Result<civil::DateTime, jiff::Error> {
    let date = match datetime.date {
        Some(date) => civil::Date::new(date.year as i16, date.month as i8, date.day as i8)?,
        None => civil::Date::ZERO,
    };
    let Some(time) = datetime.time else {
        return Ok(date.into());
    };
    let (second, nanosecond) = (time.second.unwrap_or(0), time.nanosecond.unwrap_or(0));
    let (hour, minute) = (time.hour as i8, time.minute as i8);
    let time = civil::Time::new(hour, minute, second as i8, nanosecond as i32)?;
    Ok(date.to_datetime(time))
}
