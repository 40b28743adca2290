//! Writes a value as the users of its model would write it.

use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde_json::Value;

use super::{Parameter, Role};
use crate::package::fixed_regex::fixed_regex;

static STRING_OR_KEYWORD: LazyLock<Regex> =
    LazyLock::new(|| fixed_regex(r#""(?:[^"\\]|\\.)*"|true|false|null"#));

/// The language in which a model's values are written.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Notation {
    /// JSON, which is also valid in a YAML file.
    Json,
    Kcl,
}

impl Role {
    pub(crate) fn notation(self) -> Notation {
        match self {
            Self::Parameters | Self::Crd => Notation::Json,
            Self::Schema | Self::Alias => Notation::Kcl,
        }
    }
}

impl Notation {
    pub(crate) fn on_one_line(self, value: &Value) -> String {
        self.respell(value.to_string())
    }

    pub(crate) fn indented(self, value: &Value) -> String {
        self.respell(format!("{value:#}"))
    }

    /// Returns the code that computes the default of `parameter`, if it is not plain data.
    pub(crate) fn default_code(self, parameter: &Parameter) -> Option<&str> {
        (parameter.default_expression.as_deref()).filter(|_| self == Self::Kcl)
    }

    /// Returns what a comment says about the default of `parameter`, unless it only repeats the
    /// value. A comment can be wrong, so it is never shown in place of the value.
    pub(crate) fn default_comment(self, parameter: &Parameter) -> Option<&str> {
        let comment = (parameter.default_expression.as_deref()).filter(|_| self == Self::Json)?;
        let quoted = comment.trim_matches('`');
        let is_repeated = (parameter.default.as_ref()).is_some_and(|value| {
            value.as_str() == Some(quoted) || self.on_one_line(value) == quoted
        });
        (!is_repeated && !comment.is_empty()).then_some(comment)
    }

    fn respell(self, json: String) -> String {
        let in_kcl = |token: &Captures<'_>| match &token[0] {
            "true" => "True".to_owned(),
            "false" => "False".to_owned(),
            "null" => "None".to_owned(),
            string => string.replace("${", "\\${"),
        };
        match self {
            Self::Json => json,
            Self::Kcl => STRING_OR_KEYWORD.replace_all(&json, in_kcl).into_owned(),
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::Notation;

    #[test]
    fn kcl_has_its_own_keywords_outside_strings() {
        let value = json!({"true": [true, null, false], "a": "\" null ${b}"});
        assert_eq!(
            Notation::Kcl.on_one_line(&value),
            r#"{"true":[True,None,False],"a":"\" null \${b}"}"#
        );
    }
}
