//! Functions on regular expressions in Go's RE2 syntax.

mod compile;
mod replacement;
mod search;
mod syntax;

use self::{compile::compile, search::Search};
use super::buffer::Buffer;
use crate::{
    call::{
        Call, CallResult, Function,
        Parameter::{Int, Str},
    },
    fault::{Fault, excerpt},
    value::{ListType, Value},
};

pub(super) const FUNCTIONS: &[Function] = &[
    Function::new("regexMatch", &[Str, Str], |call| match try_search(call)? {
        Ok(search) => is_match(search),
        Err(_) => Ok(Value::Bool(false)),
    }),
    Function::new("mustRegexMatch", &[Str, Str], |call| {
        is_match(search(call)?)
    }),
    Function::new("regexFind", &[Str, Str], find),
    Function::new("mustRegexFind", &[Str, Str], find),
    Function::new("regexFindAll", &[Str, Str, Int], find_all),
    Function::new("mustRegexFindAll", &[Str, Str, Int], find_all),
    Function::new("regexReplaceAll", &[Str, Str, Str], |call| {
        replace(call, true)
    }),
    Function::new("mustRegexReplaceAll", &[Str, Str, Str], |call| {
        replace(call, true)
    }),
    Function::new("regexReplaceAllLiteral", &[Str, Str, Str], |call| {
        replace(call, false)
    }),
    Function::new("mustRegexReplaceAllLiteral", &[Str, Str, Str], |call| {
        replace(call, false)
    }),
    Function::new("regexSplit", &[Str, Str, Int], split),
    Function::new("mustRegexSplit", &[Str, Str, Int], split),
    Function::new("regexQuoteMeta", &[Str], quote_meta),
];

/// The inner error is the reason why the pattern is invalid.
fn try_search<'h, 'a>(call: &Call<'a, 'h>) -> Result<Result<Search<'h, 'a>, String>, Fault> {
    let text = call.string(1);
    Ok(match compile(call.heap, call.string(0), text.is_ascii())? {
        Ok(program) => Ok(Search::new(call.heap, program, text)?),
        Err(reason) => Err(reason),
    })
}

fn search<'h, 'a>(call: &Call<'a, 'h>) -> Result<Search<'h, 'a>, Fault> {
    try_search(call)?.map_err(|reason| {
        let message = format!(
            "the pattern `{}` is invalid: {reason}",
            excerpt(call.string(0))
        );
        let help = "use RE2 syntax, which has no lookaround and no backreferences";
        Fault::new(message, help).for_argument(0)
    })
}

fn is_match<'a>(mut search: Search<'_, 'a>) -> CallResult<'a> {
    Ok(Value::Bool(search.next_match()?.is_some()))
}

fn find<'a>(call: &Call<'a, '_>) -> CallResult<'a> {
    let found = search(call)?.next_match()?;
    Ok(Value::Str(&call.string(1)[found.unwrap_or_default()]))
}

/// Returns the most items that the result may have. A negative count allows any number.
fn most(call: &Call<'_, '_>) -> usize {
    usize::try_from(call.int(2)).unwrap_or(usize::MAX)
}

fn find_all<'a>(call: &Call<'a, '_>) -> CallResult<'a> {
    let mut search = search(call)?;
    let mut items = Vec::new();
    while items.len() < most(call)
        && let Some(found) = search.next_match()?
    {
        call.heap.check_room(size_of_val(&items[..]))?;
        items.push(Value::Str(&call.string(1)[found]));
    }
    if items.is_empty() {
        return Ok(call.heap.nil_list(ListType::Strings)?);
    }
    Ok(call.heap.list(ListType::Strings, &items)?)
}

fn split<'a>(call: &Call<'a, '_>) -> CallResult<'a> {
    let (mut search, text) = (search(call)?, call.string(1));
    if most(call) == 0 {
        return Ok(call.heap.nil_list(ListType::Strings)?);
    }
    let mut items = Vec::new();
    let mut last = 0..0;
    while items.len() + 1 < most(call)
        && let Some(found) = search.next_match()?
    {
        call.heap.check_room(size_of_val(&items[..]))?;
        if found.end > 0 {
            items.push(Value::Str(&text[last.end..found.start]));
        }
        last = found;
    }
    if last.start < text.len() || (text.is_empty() && !call.string(0).is_empty()) {
        items.push(Value::Str(&text[last.end..]));
    }
    Ok(call.heap.list(ListType::Strings, &items)?)
}

fn replace<'a>(call: &Call<'a, '_>, expands_groups: bool) -> CallResult<'a> {
    let (mut search, text, new) = (search(call)?, call.string(1), call.string(2));
    let mut out = Buffer::new(call.heap);
    let mut copied = 0;
    while let Some(found) = search.next_match()? {
        out.push(&text[copied..found.start])?;
        if expands_groups {
            call.heap.step(new.len())?;
            replacement::expand(&mut out, new, &search)?;
        } else {
            out.push(new)?;
        }
        copied = found.end;
    }
    out.push(&text[copied..])?;
    out.finish()
}

fn quote_meta<'a>(call: &Call<'a, '_>) -> CallResult<'a> {
    let mut out = Buffer::new(call.heap);
    for &byte in call.string(0) {
        if br"\.+*?()|[]{}^$".contains(&byte) {
            out.push(br"\")?;
        }
        out.push(&[byte])?;
    }
    out.finish()
}
