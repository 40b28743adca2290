//! The functions that write a value as text, and what each does with a value that it can't write.

use super::{
    json::{self, Style},
    output::Failure,
    toml,
    yaml::{self, Flavor},
};
use crate::{
    call::{Call, CallResult, Function, Parameter::Any},
    fault::Fault,
    value::Value,
};

pub(super) const FUNCTIONS: &[Function] = &[
    Function::new("toYaml", &[Any], |call| to_yaml(call, call.value(0))),
    Function::new("mustToYaml", &[Any], |call| {
        or_fail(call, yaml_text(call, call.value(0), Flavor::Standard))
    }),
    Function::new("toYamlPretty", &[Any], |call| {
        or_empty(call, yaml_text(call, call.value(0), Flavor::Pretty))
    }),
    Function::new("toJson", &[Any], |call| {
        or_empty(call, json_text(call, Style::Compact))
    }),
    Function::new("mustToJson", &[Any], |call| {
        or_fail(call, json_text(call, Style::Compact))
    }),
    Function::new("toPrettyJson", &[Any], |call| {
        or_empty(call, json_text(call, Style::Pretty))
    }),
    Function::new("mustToPrettyJson", &[Any], |call| {
        or_fail(call, json_text(call, Style::Pretty))
    }),
    Function::new("toRawJson", &[Any], to_raw_json),
    Function::new("mustToRawJson", &[Any], to_raw_json),
    Function::new("toToml", &[Any], |call| match toml_text(call)? {
        Err(Failure::NilItem) => Ok(Value::text("toml: cannot encode array with nil element")),
        Err(Failure::ListOfTables) => Ok(Value::text(
            "toml: top-level values must be Go maps or structs",
        )),
        written => or_fail(call, written),
    }),
    Function::new("mustToToml", &[Any], |call| or_fail(call, toml_text(call)?)),
];

type Written = Result<Vec<u8>, Failure>;

/// Returns what `toYaml` gives for `value`.
pub(crate) fn to_yaml<'a>(call: &Call<'a, '_>, value: Value<'a>) -> CallResult<'a> {
    or_empty(call, yaml_text(call, value, Flavor::Standard))
}

/// Works like `mustToYaml`, but keeps the final line break.
pub(crate) fn yaml_document<'a>(call: &Call<'a, '_>, value: Value<'a>) -> CallResult<'a> {
    or_fail(call, yaml::write(call.heap, value, Flavor::Standard))
}

fn yaml_text<'a>(call: &Call<'a, '_>, value: Value<'a>, flavor: Flavor) -> Written {
    let mut text = yaml::write(call.heap, value, flavor)?;
    text.pop_if(|last| *last == b'\n');
    Ok(text)
}

fn json_text(call: &Call<'_, '_>, style: Style) -> Written {
    json::write(call.heap, call.value(0), style)
}

fn to_raw_json<'a>(call: &Call<'a, '_>) -> CallResult<'a> {
    or_fail(call, json_text(call, Style::Raw))
}

fn toml_text(call: &Call<'_, '_>) -> Result<Written, Fault> {
    if call.value(0).is_nil() {
        return Err(call.wrong_type(0, "a map"));
    }
    Ok(toml::write(call.heap, call.value(0)))
}

fn or_empty<'a>(call: &Call<'a, '_>, written: Written) -> CallResult<'a> {
    match or_fail(call, written) {
        Err(fault) if !fault.is_limit() => Ok(Value::Str(b"")),
        result => result,
    }
}

fn or_fail<'a>(call: &Call<'a, '_>, written: Written) -> CallResult<'a> {
    let (what, help) = match written {
        Ok(text) => return call.text(text),
        Err(Failure::Limit(limit)) => return Err(limit.into()),
        Err(Failure::NotFinite) => ("a number that is infinite or NaN", "use a finite number"),
        Err(Failure::Year) => ("a year outside 0 to 9999", "format the time with `date`"),
        Err(Failure::Character) => (
            "text with a control character",
            "remove the character, or encode the text with `b64enc`",
        ),
        Err(Failure::LongKey) => ("a key of over 1022 characters", "shorten the key"),
        Err(Failure::NilItem) => ("a list that contains nil", "remove nil with `compact`"),
        Err(Failure::ListOfTables) => ("a list of maps without a key", "put the list in a map"),
    };
    let message = format!("`{}` can't write {what}", call.name);
    Err(Fault::new(message, help).for_argument(0))
}
