//! The name of a type.

use std::{borrow::Borrow, fmt, str::FromStr, sync::Arc};

use crate::{ParseError, limits};

/// A name that matches `[a-z0-9]+([._-][a-z0-9]+)*`, which is safe in paths, URLs and headers.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Name(Arc<str>);

impl_as_string!(Name);

impl Name {
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl FromStr for Name {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        const EXPECTED: &str = "a valid name";
        let is_word = |part: &str| {
            !part.is_empty() && part.bytes().all(|b| matches!(b, b'a'..=b'z' | b'0'..=b'9'))
        };
        if text.len() > limits::NAME_BYTES {
            return Err(ParseError::too_long(text, EXPECTED, limits::NAME_BYTES));
        }
        if !text.split(['.', '_', '-']).all(is_word) {
            let help = "use lower-case letters and digits, with one `-`, `_` or `.` between words";
            return Err(ParseError::new(text, EXPECTED, help));
        }
        Ok(Self(text.into()))
    }
}

impl Borrow<str> for Name {
    fn borrow(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::Name;

    #[test]
    fn accepts_only_lower_case_words() {
        for good in ["redis", "a", "k8s", "a.b_c-d", "0"] {
            assert_eq!(good.parse::<Name>().unwrap().as_str(), good);
        }
        let long = "a".repeat(129);
        for bad in [
            "", "Redis", "a--b", "-a", "a.", "..", "a/b", "é", "a b", &long,
        ] {
            assert!(bad.parse::<Name>().is_err(), "{bad}");
        }
    }
}
