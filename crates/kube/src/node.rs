//! Reads an object as the API server does, where a null or absent field has its zero value.

use serde_json::Value;

/// No walk through an object or a schema goes deeper than this.
pub(crate) const MAX_DEPTH: usize = 100;

/// A place in an object, which may be absent.
///
/// A node holds no path, because most objects have no problem. A report finds the path from the
/// address of the value.
#[derive(Clone, Copy)]
pub(crate) struct Node<'a> {
    /// The value here, or the last one on the way here that exists.
    pub(crate) nearest: &'a Value,
    /// The field that `nearest` lacks.
    pub(crate) absent: Option<&'a str>,
}

impl<'a> Node<'a> {
    pub(crate) const NOTHING: Self = Self {
        nearest: &Value::Null,
        absent: None,
    };

    pub(crate) fn new(value: &'a Value) -> Self {
        Self {
            nearest: value,
            absent: None,
        }
    }

    pub(crate) fn value(self) -> &'a Value {
        if self.absent.is_some() {
            &Value::Null
        } else {
            self.nearest
        }
    }

    pub(crate) fn get(self, key: &'a str) -> Self {
        if self.absent.is_some() {
            return self;
        }
        // Most maps are so small that comparing their keys is quicker than hashing.
        let found = self.nearest.as_object().and_then(|map| match map.len() {
            0..=16 => map
                .iter()
                .find(|(name, _)| *name == key)
                .map(|(_, value)| value),
            _ => map.get(key),
        });
        found.map_or(
            Self {
                nearest: self.nearest,
                absent: Some(key),
            },
            Self::new,
        )
    }

    /// Follows a path such as `spec.template`.
    pub(crate) fn at(self, path: &'a str) -> Self {
        path.split('.').fold(self, Self::get)
    }

    pub(crate) fn is_set(self) -> bool {
        !self.value().is_null()
    }

    /// Returns this node unless it is absent or null.
    pub(crate) fn present(self) -> Option<Self> {
        self.is_set().then_some(self)
    }

    /// Whether this is absent, null, or an empty string, list or map.
    pub(crate) fn is_empty(self) -> bool {
        match self.value() {
            Value::Null => true,
            Value::String(text) => text.is_empty(),
            Value::Array(items) => items.is_empty(),
            Value::Object(map) => map.is_empty(),
            Value::Bool(_) | Value::Number(_) => false,
        }
    }

    pub(crate) fn str(self) -> &'a str {
        self.value().as_str().unwrap_or_default()
    }

    /// Returns the string here unless it is empty.
    pub(crate) fn text(self) -> Option<&'a str> {
        self.value().as_str().filter(|text| !text.is_empty())
    }

    pub(crate) fn int(self) -> Option<i64> {
        let value = self.value();
        let whole = || value.as_f64().filter(|number| number.fract() == 0.0);
        value
            .as_i64()
            .or_else(|| whole().map(|number| number as i64))
    }

    /// The number in a 32-bit field. The server drops the bits above those.
    pub(crate) fn int32(self) -> Option<i64> {
        self.int().map(|number| (number as i32).into())
    }

    pub(crate) fn is_true(self) -> bool {
        self.value().as_bool() == Some(true)
    }

    pub(crate) fn items(self) -> impl ExactSizeIterator<Item = Self> + Clone {
        self.value()
            .as_array()
            .map_or(&[][..], Vec::as_slice)
            .iter()
            .map(Self::new)
    }

    pub(crate) fn entries(self) -> impl Iterator<Item = (&'a str, Self)> + Clone {
        let entries = self.value().as_object().into_iter().flatten();
        entries.map(|(key, value)| (key.as_str(), Self::new(value)))
    }
}
