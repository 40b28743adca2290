//! Splits and joins URLs as Go does, which accepts relative ones and normalizes almost nothing.

use std::net::Ipv6Addr;

use bstr::ByteSlice as _;
use percent_encoding::{percent_decode, percent_encode_byte};

use super::buffer::Buffer;
use crate::{
    call::{
        Call, CallResult, Function,
        Parameter::{Map, Str},
        wrong_type,
    },
    fault::{Fault, Limit},
    value::{MapType, Value},
};

pub(super) const FUNCTIONS: &[Function] = &[
    Function::new("urlParse", &[Str], url_parse),
    Function::new("urlJoin", &[Map], url_join),
];

// These are the bytes that need no escape in each part, besides the unreserved ones.
const IN_USER: &[u8] = b"$&+,;=";
const IN_HOST: &[u8] = b"!\"$&'()*+,:;<=>[]";
const IN_PATH: &[u8] = b"$&+,/:;=@";
const IN_FRAGMENT: &[u8] = b"!$&()*+,/:;=?@";

/// Why a URL is invalid. It doesn't quote the URL, which may contain a password.
type Reason = &'static str;

#[derive(Default)]
struct Url<'t> {
    scheme: Vec<u8>,
    opaque: &'t [u8],
    /// The name, and the password if there is one.
    user: Vec<Vec<u8>>,
    host: Vec<u8>,
    path: Vec<u8>,
    query: &'t [u8],
    fragment: Vec<u8>,
}

fn is_allowed(byte: u8, allowed: &[u8]) -> bool {
    byte.is_ascii_alphanumeric() || b"-._~".contains(&byte) || allowed.contains(&byte)
}

pub(super) fn escape(out: &mut Buffer<'_, '_>, text: &[u8], allowed: &[u8]) -> Result<(), Limit> {
    text.iter().try_for_each(|&byte| {
        if is_allowed(byte, allowed) {
            out.push(&[byte])
        } else {
            out.push(percent_encode_byte(byte).as_bytes())
        }
    })
}

fn escape_user(out: &mut Buffer<'_, '_>, user: &[Vec<u8>]) -> Result<(), Limit> {
    for (index, part) in user.iter().enumerate() {
        if index > 0 {
            out.push(b":")?;
        }
        escape(out, part, IN_USER)?;
    }
    Ok(())
}

/// Returns the two bytes after each `%`, or fewer.
fn escapes(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.split(|&byte| byte == b'%')
        .skip(1)
        .map(|after| &after[..after.len().min(2)])
}

fn unescape(text: &[u8]) -> Result<Vec<u8>, Reason> {
    if !escapes(text).all(|code| code.len() == 2 && code.iter().all(u8::is_ascii_hexdigit)) {
        return Err("a `%` is not followed by two hexadecimal digits");
    }
    Ok(percent_decode(text).collect())
}

fn cut(text: &[u8], separator: u8) -> (&[u8], &[u8]) {
    text.split_once_str(&[separator]).unwrap_or((text, b""))
}

fn first_segment_has_colon(path: &[u8]) -> bool {
    cut(path, b'/').0.contains(&b':')
}

fn parse(text: &[u8]) -> Result<Url<'_>, Reason> {
    let (text, fragment) = cut(text, b'#');
    if text.iter().any(u8::is_ascii_control) {
        return Err("it contains a control character");
    }
    let (mut rest, query) = cut(text, b'?');
    let fragment = unescape(fragment)?;
    let mut url = Url {
        query,
        fragment,
        ..Url::default()
    };
    if first_segment_has_colon(rest) {
        let scheme;
        (scheme, rest) = cut(rest, b':');
        let fits = |byte: &u8| byte.is_ascii_alphanumeric() || b"+-.".contains(byte);
        if !scheme.first().is_some_and(u8::is_ascii_alphabetic) || !scheme.iter().all(fits) {
            return Err("what precedes the first colon is not a scheme");
        }
        url.scheme = scheme.to_ascii_lowercase();
        if !rest.starts_with(b"/") {
            url.opaque = rest;
            return Ok(url);
        }
    }
    if let Some(after) = rest.strip_prefix(b"//")
        && !(url.scheme.is_empty() && after.starts_with(b"/"))
    {
        let mut host = cut(after, b'/').0;
        rest = &after[host.len()..];
        if let Some((user, after)) = host.rsplit_once_str("@") {
            if !user.iter().all(|&byte| is_allowed(byte, b"!$%&'()*+,:;=@")) {
                return Err("the user or password contains a character that needs an escape");
            }
            url.user = user
                .splitn_str(2, ":")
                .map(unescape)
                .collect::<Result<_, _>>()?;
            host = after;
        }
        url.host = parse_host(host, matches!(&url.scheme[..], b"http" | b"https"))?;
    }
    url.path = unescape(rest)?;
    Ok(url)
}

fn is_port(text: &[u8]) -> bool {
    text.iter().all(u8::is_ascii_digit)
}

/// Schemes other than HTTP's may list several hosts with their ports.
fn parse_host(host: &[u8], is_http: bool) -> Result<Vec<u8>, Reason> {
    const INVALID: Reason = "the host is invalid";
    let (name, port) = match host.rfind_byte(b'[') {
        Some(0) => {
            let (inside, after) = host[1..].rsplit_once_str("]").ok_or(INVALID)?;
            let (address, zone) = inside.split_once_str("%25").unwrap_or((inside, b""));
            let lacks_zone = zone.is_empty() && address.len() < inside.len();
            if lacks_zone || address.to_str_lossy().parse::<Ipv6Addr>().is_err() {
                return Err("what is between the brackets is not an IPv6 address");
            }
            match after {
                [] => (address, after),
                [b':', port @ ..] => (address, port),
                _ => return Err(INVALID),
            }
        }
        Some(_) => return Err(INVALID),
        None if is_http => cut(host, b':'),
        None => host.rsplit_once_str(":").unwrap_or((host, b"")),
    };
    if !is_port(port) {
        return Err("the port is not a number");
    }
    let fits = |&byte: &u8| !byte.is_ascii() || byte == b'%' || is_allowed(byte, IN_HOST);
    // The only ASCII character that a name may escape is `%`.
    let escapes_ascii = escapes(name).any(|code| code < &b"8"[..] && code != b"25");
    if escapes_ascii || !host.iter().all(fits) {
        return Err(INVALID);
    }
    unescape(host)
}

fn hostname(host: &[u8]) -> &[u8] {
    let name = match host.rsplit_once_str(":") {
        Some((name, port)) if is_port(port) => name,
        _ => host,
    };
    match name {
        [b'[', address @ .., b']'] => address,
        _ => name,
    }
}

fn parse_argument<'t>(call: &Call<'_, '_>, text: &'t [u8]) -> Result<Url<'t>, Fault> {
    call.heap.step(20 + text.len())?;
    parse(text).map_err(|reason| {
        let message = format!("`{}` got an invalid URL: {reason}", call.name);
        Fault::new(
            message,
            "correct the URL, and escape special characters with `urlquery`",
        )
        .for_argument(0)
    })
}

fn url_parse<'a>(call: &Call<'a, '_>) -> CallResult<'a> {
    let url = parse_argument(call, call.string(0))?;
    let mut user = Buffer::new(call.heap);
    escape_user(&mut user, &url.user)?;
    let entries = [
        (&b"fragment"[..], call.text(url.fragment)?),
        (b"host", call.text(&url.host)?),
        (b"hostname", call.text(hostname(&url.host))?),
        (b"opaque", Value::Str(url.opaque)),
        (b"path", call.text(url.path)?),
        (b"query", Value::Str(url.query)),
        (b"scheme", call.text(url.scheme)?),
        (b"userinfo", user.finish()?),
    ];
    Ok(Value::Map(call.heap.map(MapType::Any, &entries)?))
}

fn url_join<'a>(call: &Call<'a, '_>) -> CallResult<'a> {
    let map = call.map(0)?;
    let part = |key: &str| match map.get(key) {
        None => Ok(&b""[..]),
        Some(Value::Str(text)) => Ok(text),
        Some(other) => Err(wrong_type(
            call.name,
            &format!("a string as `{key}`"),
            other,
        )),
    };
    let (scheme, opaque, host, path) = (
        part("scheme")?,
        part("opaque")?,
        part("host")?,
        part("path")?,
    );
    let user = match part("userinfo")? {
        b"" => Vec::new(),
        user => parse_argument(call, &[b"scheme://", user, b"@host"].concat())?.user,
    };
    let mut out = Buffer::new(call.heap);
    if !scheme.is_empty() {
        out.push(scheme)?;
        out.push(b":")?;
    }
    if opaque.is_empty() {
        if !host.is_empty() || !user.is_empty() || (!scheme.is_empty() && !path.is_empty()) {
            out.push(b"//")?;
        } else if first_segment_has_colon(path) {
            out.push(b"./")?;
        }
        if !user.is_empty() {
            escape_user(&mut out, &user)?;
            out.push(b"@")?;
        }
        escape(&mut out, host, IN_HOST)?;
        if !host.is_empty() && !matches!(path, [] | [b'/', ..]) {
            out.push(b"/")?;
        }
        escape(&mut out, path, if path == b"*" { path } else { IN_PATH })?;
    }
    out.push(opaque)?;
    if let query @ [_, ..] = part("query")? {
        out.push(b"?")?;
        out.push(query)?;
    }
    if let fragment @ [_, ..] = part("fragment")? {
        out.push(b"#")?;
        escape(&mut out, fragment, IN_FRAGMENT)?;
    }
    out.finish()
}
