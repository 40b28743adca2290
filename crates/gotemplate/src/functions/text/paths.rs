//! Functions on paths. The `os` twins give what Helm gives on Unix.

use bstr::ByteSlice as _;

use crate::{
    call::{Call, CallResult, Function, Parameter::Str},
    value::Value,
};

pub(super) const FUNCTIONS: &[Function] = &[
    Function::new("base", &[Str], base),
    Function::new("osBase", &[Str], base),
    Function::new("clean", &[Str], |call| clean(call, call.string(0))),
    Function::new("osClean", &[Str], |call| clean(call, call.string(0))),
    Function::new("dir", &[Str], dir),
    Function::new("osDir", &[Str], dir),
    Function::new("ext", &[Str], ext),
    Function::new("osExt", &[Str], ext),
    Function::new("isAbs", &[Str], is_absolute),
    Function::new("osIsAbs", &[Str], is_absolute),
];

/// Splits `path` after its last slash.
fn split_name(path: &[u8]) -> (&[u8], &[u8]) {
    path.split_at(path.rfind_byte(b'/').map_or(0, |slash| slash + 1))
}

fn base<'a>(call: &Call<'a, '_>) -> CallResult<'a> {
    let path = call.string(0);
    Ok(Value::Str(
        match path.iter().rposition(|&byte| byte != b'/') {
            Some(last) => split_name(&path[..=last]).1,
            None if path.is_empty() => b".",
            None => b"/",
        },
    ))
}

fn dir<'a>(call: &Call<'a, '_>) -> CallResult<'a> {
    clean(call, split_name(call.string(0)).0)
}

fn ext<'a>(call: &Call<'a, '_>) -> CallResult<'a> {
    let name = split_name(call.string(0)).1;
    Ok(Value::Str(
        &name[name.rfind_byte(b'.').unwrap_or(name.len())..],
    ))
}

fn is_absolute<'a>(call: &Call<'a, '_>) -> CallResult<'a> {
    Ok(Value::Bool(call.string(0).starts_with(b"/")))
}

fn clean<'a>(call: &Call<'a, '_>, path: &[u8]) -> CallResult<'a> {
    call.heap.step(path.len() / 2)?;
    let root = usize::from(path.starts_with(b"/"));
    let mut out = path[..root].to_vec();
    // A `..` removes neither the root nor an earlier `..`.
    let mut fixed = root;
    for part in path.split(|&byte| byte == b'/') {
        match part {
            b"" | b"." => {}
            b".." if out.len() > fixed => {
                out.truncate(out.rfind_byte(b'/').unwrap_or(0).max(fixed));
            }
            b".." if root == 1 => {}
            _ => {
                if out.len() > root {
                    out.push(b'/');
                }
                out.extend(part);
                if part == b".." {
                    fixed = out.len();
                }
            }
        }
    }
    call.text(if out.is_empty() { b"." } else { &out[..] })
}
