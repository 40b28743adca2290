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

    /// The type that holds an imported chart, whose own name may be any that Helm allows.
    ///
    /// Capitals become lower case, separators at either end are dropped, and a space or a run of
    /// separators becomes one `-`. A valid name maps to itself. Other characters have no clear
    /// counterpart, so they are an error. This mapping decides what is published, so it must never
    /// change for a name that it accepts.
    pub fn for_imported(published: &str) -> Result<Self, ParseError> {
        const SEPARATORS: [char; 4] = ['.', '_', '-', ' '];
        let mut mapped = String::with_capacity(published.len());
        for character in published.trim_matches(SEPARATORS).chars() {
            if SEPARATORS.contains(&character) && mapped.ends_with(SEPARATORS) {
                mapped.pop();
                mapped.push('-');
            } else if character == ' ' {
                mapped.push('-');
            } else {
                mapped.push(character.to_ascii_lowercase());
            }
        }
        // The error quotes the name as it was published.
        mapped.parse().or_else(|_| published.parse())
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

    #[test]
    fn maps_the_names_of_imported_charts() {
        for (published, name) in [
            ("a.b_c-d", "a.b_c-d"),
            ("Workbench", "workbench"),
            ("My_App x", "my_app-x"),
            ("a--b__c._d", "a-b-c-d"),
            ("_base-", "base"),
        ] {
            assert_eq!(Name::for_imported(published).unwrap().as_str(), name);
        }
        for unclear in ["", "..", "C++", "Café", "a/b"] {
            let error = Name::for_imported(unclear).unwrap_err().to_string();
            assert!(error.contains(&format!("`{unclear}`")), "{error}");
        }
    }
}
