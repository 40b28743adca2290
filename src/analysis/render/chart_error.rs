//! Why a chart did not render, as data.

use std::fmt;

use charthouse_core::{Finding, shorten};
use charthouse_gotemplate::{self as gotemplate, ErrorKind, Limit};
use charthouse_syntax::document;
use serde::Serialize;

use super::place::{PathsByName, Place};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, thiserror::Error)]
#[serde(transparent)]
pub(crate) struct ChartError(Box<Details>);

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub(crate) struct Details {
    pub(crate) kind: ChartErrorKind,
    pub(crate) message: String,
    pub(crate) help: String,
    /// Where it happened, followed by the calls that led there.
    pub(crate) chain: Vec<Place>,
    pub(crate) value: Option<ValueConcerned>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum ChartErrorKind {
    /// The chart refuses the values with `required`.
    Required,
    /// The chart refuses the values with `fail`.
    Fail,
    Syntax,
    /// A template does something that its values don't allow.
    Evaluation,
    /// A document of the output is not a YAML map.
    Output,
    Limit,
    /// The chart can't be rendered with these settings, whatever the values.
    Release,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub(crate) struct ValueConcerned {
    /// How the template refers to it.
    expression: String,
    /// Its type, such as "nil" or "a string".
    description: String,
    /// Its path in the values, if it comes from there.
    pub(crate) parameter: Option<String>,
    #[serde(skip)]
    pub(crate) pointer: Option<String>,
}

impl ChartError {
    pub(super) fn new(
        kind: ChartErrorKind,
        message: impl Into<String>,
        help: impl Into<String>,
    ) -> Self {
        Self(Box::new(Details {
            kind,
            message: message.into(),
            help: help.into(),
            chain: Vec::new(),
            value: None,
        }))
    }

    pub(super) fn at(mut self, chain: Vec<Place>) -> Self {
        self.0.chain = chain;
        self
    }

    pub(super) fn of_template(error: gotemplate::RenderError, paths: &PathsByName<'_>) -> Self {
        let kind = match error.kind {
            ErrorKind::Required => ChartErrorKind::Required,
            ErrorKind::Fail => ChartErrorKind::Fail,
            ErrorKind::Syntax => ChartErrorKind::Syntax,
            ErrorKind::Evaluation => ChartErrorKind::Evaluation,
            ErrorKind::Limit(_) => ChartErrorKind::Limit,
        };
        let pointer = |keys: Vec<String>| {
            (keys.iter()).fold(String::new(), |parent, key| {
                document::child_pointer(&parent, key)
            })
        };
        let mut converted = Self::new(kind, error.message.trim(), error.help);
        converted.0.value = error.value.map(|value| {
            let pointer = value.path.map(pointer);
            ValueConcerned {
                expression: value.expression,
                description: value.description,
                parameter: pointer.as_deref().map(document::dotted_key_path),
                pointer,
            }
        });
        converted.at(Place::of_frames(error.frames, paths))
    }

    /// Returns the message on one line, with the file that has the error but without the calls.
    pub(crate) fn brief(&self) -> String {
        let message = Vec::from_iter(self.message.split_whitespace()).join(" ");
        let place = Place::first_in_file(&self.chain).map(|place| format!(" ({place})"));
        shorten(&message, 200) + &place.unwrap_or_default()
    }

    /// Gives `finding` this error's message and help, and moves it to the innermost place whose
    /// file `is_shown`. The message names the other places.
    pub(crate) fn describe_in(
        &self,
        mut finding: Finding,
        is_shown: impl Fn(&str) -> bool,
    ) -> Finding {
        let has_shown_file = |place: &Place| place.path.as_deref().is_some_and(&is_shown);
        let shown = self.chain.iter().position(has_shown_file);
        if let Some(place) = shown.map(|index| &self.chain[index]) {
            finding.path = place.path.clone().unwrap_or_default();
            finding = finding.at(place.position());
        }
        finding.message += &Summary(self, shown == Some(0)).to_string();
        finding.help = self.help.clone();
        finding
    }
}

impl std::ops::Deref for ChartError {
    type Target = Details;

    fn deref(&self) -> &Details {
        &self.0
    }
}

impl From<Limit> for ChartError {
    fn from(limit: Limit) -> Self {
        Self::new(ChartErrorKind::Limit, limit.to_string(), limit.help())
    }
}

impl fmt::Display for ChartError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Summary(self, false).fmt(f)
    }
}

/// An error's text, and whether to leave out its innermost place.
struct Summary<'a>(&'a Details, bool);

impl fmt::Display for Summary<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self(error, is_place_shown) = self;
        if matches!(error.kind, ChartErrorKind::Required | ChartErrorKind::Fail) {
            f.write_str("the chart refuses these values: ")?;
        }
        f.write_str(&error.message)?;
        if let Some(value) = &error.value {
            let name = value.parameter.as_ref().unwrap_or(&value.expression);
            let is_required = error.kind == ChartErrorKind::Required;
            let description = if is_required {
                "not set"
            } else {
                &value.description
            };
            write!(f, " (`{name}` is {description})")?;
        }
        let mut chain: Vec<&Place> = error.chain.iter().collect();
        // A recursion passes the same place many times.
        chain.dedup();
        for (index, place) in chain.into_iter().enumerate() {
            match index {
                0 if *is_place_shown => {}
                0 => write!(f, "; at {place}")?,
                _ => write!(f, "; called from {place}")?,
            }
        }
        Ok(())
    }
}
