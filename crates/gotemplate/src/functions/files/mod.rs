//! The methods of `.Files`.

mod pattern;

use bstr::ByteSlice as _;

use self::pattern::Pattern;
use super::formats::{base64, to_yaml};
use crate::{
    call::{Call, CallResult, Function, Parameter::Str},
    fault::{Fault, excerpt},
    value::{ListType, MapType, Value},
};

pub(super) const METHODS: &[Function] = &[
    Function::new("Get", &[Str], |call| {
        Ok(Value::Str(named_file(call).unwrap_or_default()))
    }),
    Function::new("GetBytes", &[Str], |call| {
        Ok(Value::Bytes(named_file(call).unwrap_or_default()))
    }),
    Function::new("Glob", &[Str], glob),
    Function::new("Lines", &[Str], lines),
    Function::new("AsConfig", &[], |call| {
        by_base_name(call, |content| Ok(Value::Str(content)))
    }),
    Function::new("AsSecrets", &[], |call| {
        by_base_name(call, |content| call.text(base64(call.heap, content)?))
    }),
];

fn content(file: Value<'_>) -> &[u8] {
    match file {
        Value::Bytes(content) => content,
        _ => b"",
    }
}

fn named_file<'a>(call: &Call<'a, '_>) -> Option<&'a [u8]> {
    match call.receiver {
        Value::Map(files) => files.get(call.string(0)).map(content),
        _ => None,
    }
}

fn all_files<'a>(call: &Call<'a, '_>) -> Result<Vec<(&'a [u8], Value<'a>)>, Fault> {
    let Value::Map(files) = call.receiver else {
        return Ok(Vec::new());
    };
    call.heap.step(files.entries().len())?;
    Ok(files.entries().to_vec())
}

fn glob<'a>(call: &Call<'a, '_>) -> CallResult<'a> {
    let pattern = Pattern::parse(call.heap, call.string(0))?;
    let mut found = Vec::new();
    for (path, file) in all_files(call)? {
        // In Helm a malformed pattern matches every file.
        if (pattern.as_ref()).map_or(Ok(true), |pattern| pattern.matches(call.heap, path))? {
            found.push((path, file));
        }
    }
    Ok(Value::Map(call.heap.map(MapType::Files, &found)?))
}

fn lines<'a>(call: &Call<'a, '_>) -> CallResult<'a> {
    let heap = call.heap;
    let text = match named_file(call) {
        None => return Ok(heap.list(ListType::Strings, &[])?),
        Some([]) => {
            let message = format!(
                "`Lines` can't read the empty file `{}`",
                excerpt(call.string(0))
            );
            let help = "check first that `.Files.Get` returns some text";
            return Err(Fault::new(message, help).for_argument(0));
        }
        Some(text) => text.strip_suffix(b"\n").unwrap_or(text),
    };
    heap.scan(text.len())?;
    let count = 1 + memchr::memchr_iter(b'\n', text).count();
    heap.check_room(count * size_of::<Value<'_>>())?;
    heap.step(count)?;
    let lines: Vec<_> = text.split_str("\n").map(Value::Str).collect();
    Ok(heap.list(ListType::Strings, &lines)?)
}

/// Writes a YAML map from each file's name to its content. If files in several folders have the
/// same name, Helm picks one at random, and this picks the last.
fn by_base_name<'a>(
    call: &Call<'a, '_>,
    encode: impl Fn(&'a [u8]) -> CallResult<'a>,
) -> CallResult<'a> {
    let mut entries = all_files(call)?;
    for (path, file) in &mut entries {
        call.heap.scan(path.len())?;
        *path = &path[path.rfind_byte(b'/').map_or(0, |slash| slash + 1)..];
        *file = encode(content(*file))?;
    }
    to_yaml(call, Value::Map(call.heap.map(MapType::Strings, &entries)?))
}
