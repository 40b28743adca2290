//! Reads and writes query strings. [`queries!`] declares a route's parameters once, for the server,
//! the client and the OpenAPI document.

use std::{borrow::Cow, ops::RangeInclusive};

use charthouse_core::{Kind, Name, Reference};
use percent_encoding::percent_decode_str;

use super::{Problem, ProblemCode};

/// The query parameters of one route.
pub(crate) trait Query: Sized {
    /// Parses a query string, and ignores the parameters that the route does not have.
    fn parse(query_string: &str) -> Result<Self, Problem>;

    /// Returns the name and value of each parameter that is set.
    fn pairs(&self) -> Vec<(&'static str, String)>;

    fn to_query_string(&self) -> String {
        // The client's cache is keyed by URL, so a change to this order would empty it.
        const FIRST: [&str; 3] = ["q", "offset", "limit"];
        let mut pairs = self.pairs();
        pairs.sort_by_key(|(name, _)| FIRST.iter().take_while(|first| *first != name).count());
        encode_query(pairs)
    }
}

pub(crate) fn encode_query(
    pairs: impl IntoIterator<Item = (impl AsRef<str>, impl AsRef<str>)>,
) -> String {
    let mut encoded = form_urlencoded::Serializer::new(String::new());
    // Spaces are written as `%20`, because in a reference a `+` may start build metadata.
    encoded.extend_pairs(pairs).finish().replace('+', "%20")
}

/// Declares structs that implement [`Query`] and [`utoipa::IntoParams`]. A field's type decides how
/// it is parsed, and `where MIN..=MAX` bounds a number in both the parser and the document.
macro_rules! queries {
    ($(
        $(#[$($struct_attribute:tt)*])*
        struct $name:ident {$(
            $(#[$($attribute:tt)*])*
            $field:ident: $type:ty $(where $min:tt..=$max:tt)?,
        )*}
    )*) => {$(
        $(#[$($struct_attribute)*])*
        #[derive(utoipa::IntoParams)]
        #[into_params(parameter_in = Query)]
        pub(crate) struct $name {$(
            $(#[$($attribute)*])*
            $(#[param(minimum = $min, maximum = $max)])?
            pub(crate) $field: $type,
        )*}

        impl Query for $name {
            fn parse(query_string: &str) -> Result<Self, Problem> {
                Ok(Self {$(
                    $field: ParameterValue::parse(
                        Parameter::new(query_string, stringify!($field))$(.within($min..=$max))?,
                    )?,
                )*})
            }

            fn pairs(&self) -> Vec<(&'static str, String)> {
                let mut pairs = Vec::new();
                $(
                    let name = parameter_name(stringify!($field));
                    pairs.extend(self.$field.texts().into_iter().map(|text| (name, text)));
                )*
                pairs
            }
        }
    )*};
}
pub(super) use queries;

pub(super) fn parameter_name(field: &'static str) -> &'static str {
    field.trim_start_matches("r#")
}

/// One parameter of a query string, before it is parsed.
pub(super) struct Parameter<'a> {
    query_string: &'a str,
    name: &'static str,
    bounds: RangeInclusive<u64>,
}

impl<'a> Parameter<'a> {
    pub(super) fn new(query_string: &'a str, field: &'static str) -> Self {
        Self {
            query_string,
            name: parameter_name(field),
            bounds: 0..=u32::MAX.into(),
        }
    }

    pub(super) fn within(self, bounds: RangeInclusive<u64>) -> Self {
        Self { bounds, ..self }
    }

    /// Returns the first value. An empty value counts as absent, because a form sends blank fields.
    fn text(&self) -> Option<Cow<'a, str>> {
        form_urlencoded::parse(self.query_string.as_bytes())
            .find(|(name, value)| name == self.name && !value.is_empty())
            .map(|(_, value)| value)
    }

    fn invalid(&self, complaint: &str) -> Problem {
        let detail = format!("`{}` {complaint}", self.name);
        Problem::new(ProblemCode::InvalidRequest, detail)
    }
}

/// A type that a query parameter can have.
pub(super) trait ParameterValue: Sized {
    fn parse(parameter: Parameter<'_>) -> Result<Self, Problem>;
    /// Returns the text of each occurrence of the parameter.
    fn texts(&self) -> Vec<String>;
}

/// A type that an optional parameter can have.
pub(super) trait OptionalValue: Sized + ToString {
    fn from_text(text: &str, parameter: Parameter<'_>) -> Result<Self, Problem>;
}

impl<T: OptionalValue> ParameterValue for Option<T> {
    fn parse(parameter: Parameter<'_>) -> Result<Self, Problem> {
        let text = parameter.text();
        text.map(|text| T::from_text(&text, parameter)).transpose()
    }

    fn texts(&self) -> Vec<String> {
        self.iter().map(T::to_string).collect()
    }
}

impl OptionalValue for bool {
    fn from_text(text: &str, parameter: Parameter<'_>) -> Result<Self, Problem> {
        (text.parse()).map_err(|_| parameter.invalid("must be true or false"))
    }
}

impl OptionalValue for String {
    fn from_text(text: &str, _: Parameter<'_>) -> Result<Self, Problem> {
        Ok(text.to_owned())
    }
}

impl OptionalValue for Name {
    fn from_text(text: &str, _: Parameter<'_>) -> Result<Self, Problem> {
        (text.parse()).map_err(|invalid| Problem::new(ProblemCode::InvalidRequest, invalid))
    }
}

impl OptionalValue for Kind {
    fn from_text(text: &str, parameter: Parameter<'_>) -> Result<Self, Problem> {
        (text.parse()).map_err(|_| parameter.invalid("must be helm, dm or kcl"))
    }
}

/// A number within the parameter's bounds.
impl OptionalValue for usize {
    fn from_text(text: &str, parameter: Parameter<'_>) -> Result<Self, Problem> {
        let (min, max) = (parameter.bounds.start(), parameter.bounds.end());
        let number = text.parse().ok();
        (number.filter(|number| parameter.bounds.contains(&(*number as u64))))
            .ok_or_else(|| parameter.invalid(&format!("must be a number from {min} to {max}")))
    }
}

/// A number of any size.
impl OptionalValue for u64 {
    fn from_text(text: &str, parameter: Parameter<'_>) -> Result<Self, Problem> {
        usize::from_text(text, parameter.within(0..=Self::MAX)).map(|number| number as Self)
    }
}

/// One or more references. A `+` is read as the start of build metadata if the reference is valid
/// that way, and otherwise as a space.
impl ParameterValue for Vec<Reference> {
    fn parse(parameter: Parameter<'_>) -> Result<Self, Problem> {
        let name = parameter.name;
        let invalid = |detail: String| Problem::new(ProblemCode::InvalidReference, detail);
        let parse = |raw: &str| {
            let text = percent_decode_str(raw).decode_utf8();
            let text = text.map_err(|_| invalid(format!("`{name}` is not valid UTF-8")))?;
            (text.parse::<Reference>()).map_err(|error| invalid(error.to_string()))
        };
        let references = (parameter.query_string.split('&'))
            .filter_map(|pair| pair.strip_prefix(name)?.strip_prefix('='))
            .map(|raw| parse(raw).or_else(|_| parse(&raw.replace('+', " "))))
            .collect::<Result<Self, _>>()?;
        if references.is_empty() {
            return Err(parameter.invalid(&format!("is missing; add ?{name}=name:range")));
        }
        Ok(references)
    }

    fn texts(&self) -> Vec<String> {
        self.iter().map(Reference::to_string).collect()
    }
}

impl ParameterValue for Reference {
    fn parse(parameter: Parameter<'_>) -> Result<Self, Problem> {
        let all = Vec::<Self>::parse(Parameter::new(parameter.query_string, parameter.name))?;
        let [reference] = <[Self; 1]>::try_from(all)
            .map_err(|_| parameter.invalid("is repeated; give it only once"))?;
        Ok(reference)
    }

    fn texts(&self) -> Vec<String> {
        vec![self.to_string()]
    }
}
