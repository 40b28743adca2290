//! `semver`, the methods of its result, and `semverCompare`.

use std::cmp::Ordering;

use charthouse_core::Range;

use crate::{
    call::{
        Call, CallResult, Function,
        Parameter::{Any, Str},
    },
    fault::{Fault, excerpt},
    value::{IntType, Value, Version},
};

type Parsed = charthouse_core::Version;

/// Helm refuses a range with more alternatives.
const MAX_ALTERNATIVES: usize = 32;
/// Helm refuses a longer version.
const MAX_VERSION_BYTES: usize = 256;

pub(super) const FUNCTIONS: &[Function] = &[
    Function::new("semver", &[Str], |call| {
        store(call, &version_argument(call, 0)?, call.string(0), true)
    }),
    Function::new("semverCompare", &[Str, Str], |call| {
        let range = range_argument(call, 0)?;
        Ok(Value::Bool(range.matches(&version_argument(call, 1)?)))
    }),
];

pub(super) const METHODS: &[Function] = &[
    Function::new("Major", &[], |call| number(receiver(call)?.major)),
    Function::new("Minor", &[], |call| number(receiver(call)?.minor)),
    Function::new("Patch", &[], |call| number(receiver(call)?.patch)),
    Function::new("Prerelease", &[], |call| {
        Ok(Value::text(receiver(call)?.prerelease))
    }),
    Function::new("Metadata", &[], |call| {
        Ok(Value::text(receiver(call)?.metadata))
    }),
    Function::new("Original", &[], |call| {
        Ok(Value::text(pointer(call, call.receiver)?.original))
    }),
    Function::new("String", &[], |call| {
        call.heap.step(10)?;
        call.text(receiver(call)?.to_string())
    }),
    Function::new("Compare", &[Any], |call| {
        Ok(Value::int(compare(call)? as i64))
    }),
    Function::new("Equal", &[Any], |call| {
        pointer(call, call.receiver)?;
        Ok(Value::Bool(
            !call.value(0).is_nil() && compare(call)?.is_eq(),
        ))
    }),
    Function::new("LessThan", &[Any], |call| {
        Ok(Value::Bool(compare(call)?.is_lt()))
    }),
    Function::new("LessThanEqual", &[Any], |call| {
        Ok(Value::Bool(compare(call)?.is_le()))
    }),
    Function::new("GreaterThan", &[Any], |call| {
        Ok(Value::Bool(compare(call)?.is_gt()))
    }),
    Function::new("GreaterThanEqual", &[Any], |call| {
        Ok(Value::Bool(compare(call)?.is_ge()))
    }),
    Function::new("IncMajor", &[], |call| {
        release(call, next(receiver(call)?.major)?, 0, 0)
    }),
    Function::new("IncMinor", &[], |call| {
        let old = receiver(call)?;
        release(call, old.major, next(old.minor)?, 0)
    }),
    Function::new("IncPatch", &[], |call| match receiver(call)? {
        old if old.prerelease.is_empty() => release(call, old.major, old.minor, next(old.patch)?),
        old => release(call, old.major, old.minor, old.patch),
    }),
    Function::new("SetPrerelease", &[Str], |call| {
        let prerelease = suffix_argument(call)?;
        changed(
            call,
            Version {
                prerelease,
                ..*receiver(call)?
            },
        )
    }),
    Function::new("SetMetadata", &[Str], |call| {
        let metadata = suffix_argument(call)?;
        changed(
            call,
            Version {
                metadata,
                ..*receiver(call)?
            },
        )
    }),
];

fn range_argument(call: &Call<'_, '_>, index: usize) -> Result<Range, Fault> {
    let text = call.string(index);
    call.heap.step(20 + 4 * text.len())?;
    let range = str::from_utf8(text)
        .ok()
        .filter(|text| !text.is_empty() && text.matches("||").count() < MAX_ALTERNATIVES)
        .and_then(|text| text.parse().ok());
    range.ok_or_else(|| {
        let message = format!("\"{}\" is not a version range", excerpt(text));
        Fault::new(message, "write a range such as >=1.20-0, ^1 or 1.x || 2.x").for_argument(index)
    })
}

fn version_argument(call: &Call<'_, '_>, index: usize) -> Result<Parsed, Fault> {
    parse(call, call.string(index)).map_err(|fault| fault.for_argument(index))
}

fn parse(call: &Call<'_, '_>, text: &[u8]) -> Result<Parsed, Fault> {
    call.heap.step(20 + text.len() / 4)?;
    let version = str::from_utf8(text)
        .ok()
        .filter(|text| text.len() <= MAX_VERSION_BYTES)
        .and_then(|text| Parsed::parse_loosely(text).ok());
    version.ok_or_else(|| {
        let message = format!("\"{}\" is not a version", excerpt(text));
        Fault::new(message, "write a version such as 1.2.3, v1.2 or 1.2.3-rc.1")
    })
}

fn store<'a>(
    call: &Call<'a, '_>,
    parsed: &Parsed,
    original: &[u8],
    is_pointer: bool,
) -> CallResult<'a> {
    let keep = |text: &[u8]| -> Result<&'a str, Fault> {
        Ok(str::from_utf8(call.heap.copy(text)?).unwrap_or_default())
    };
    Ok(Value::Version(call.heap.store(Version {
        major: parsed.major(),
        minor: parsed.minor(),
        patch: parsed.patch(),
        prerelease: keep(parsed.prerelease().as_bytes())?,
        metadata: keep(parsed.build().as_bytes())?,
        original: keep(original)?,
        is_pointer,
    })?))
}

fn receiver<'a>(call: &Call<'a, '_>) -> Result<&'a Version<'a>, Fault> {
    match call.receiver {
        Value::Version(version) => Ok(version),
        other => pointer(call, other),
    }
}

fn pointer<'a>(call: &Call<'a, '_>, value: Value<'a>) -> Result<&'a Version<'a>, Fault> {
    match value {
        Value::Version(version) if version.is_pointer => Ok(version),
        _ => {
            let (name, got) = (call.name, value.description());
            Err(Fault::new(
                format!("`{name}` needs a result of `semver`, but got {got}"),
                "convert it with `toString` and then `semver`",
            ))
        }
    }
}

fn number<'a>(number: u64) -> CallResult<'a> {
    Ok(Value::Int(number.cast_signed(), IntType::Uint64))
}

fn compare(call: &Call<'_, '_>) -> Result<Ordering, Fault> {
    let own = pointer(call, call.receiver)?;
    let other = pointer(call, call.value(0)).map_err(|fault| fault.for_argument(0))?;
    Ok(parse(call, own.original.as_bytes())?.cmp(&parse(call, other.original.as_bytes())?))
}

fn next(number: u64) -> Result<u64, Fault> {
    let too_large = || {
        Fault::new(
            "the next version number is too large",
            "use a lower version",
        )
    };
    number.checked_add(1).ok_or_else(too_large)
}

fn release<'a>(call: &Call<'a, '_>, major: u64, minor: u64, patch: u64) -> CallResult<'a> {
    let (prerelease, metadata) = ("", "");
    changed(
        call,
        Version {
            major,
            minor,
            patch,
            prerelease,
            metadata,
            ..*receiver(call)?
        },
    )
}

/// Returns the copy that a method has changed, if it is still a version.
fn changed<'a>(call: &Call<'a, '_>, version: Version<'_>) -> CallResult<'a> {
    let prefix = if version.original.starts_with('v') {
        "v"
    } else {
        ""
    };
    let text = format!("{prefix}{version}");
    store(call, &parse(call, text.as_bytes())?, text.as_bytes(), false)
}

fn suffix_argument<'a>(call: &Call<'a, '_>) -> Result<&'a str, Fault> {
    let text = call.string(0);
    let suffix = str::from_utf8(text).ok();
    suffix.filter(|text| !text.contains('+')).ok_or_else(|| {
        let message = format!("\"{}\" can't be part of a version", excerpt(text));
        Fault::new(message, "use only letters, digits, hyphens and dots").for_argument(0)
    })
}
