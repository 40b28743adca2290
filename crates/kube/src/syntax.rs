//! The forms that names, keys, addresses and times must have.

use std::net::IpAddr;

use base64::Engine;
use base64::engine::{GeneralPurpose, GeneralPurposeConfig};

#[derive(Clone, Copy)]
pub(crate) enum Syntax {
    DnsLabel,
    /// A DNS label that starts with a letter.
    StrictDnsLabel,
    Subdomain,
    /// A subdomain that may start with `*.`.
    Host,
    PathSegment,
    QualifiedName,
    LabelValue,
    PortName,
    DataKey,
    EnvName,
    /// The name of an environment variable before Kubernetes 1.32.
    StrictEnvName,
    HeaderName,
    Ip,
    Cidr,
    /// A path that stays within its volume.
    InnerPath,
}

impl Syntax {
    pub(crate) fn allows(self, text: &str) -> bool {
        let only = |extra: &[u8]| {
            !text.is_empty()
                && text
                    .bytes()
                    .all(|byte| byte.is_ascii_alphanumeric() || extra.contains(&byte))
        };
        match self {
            Self::DnsLabel => text.len() <= 63 && is_label(text),
            Self::StrictDnsLabel => {
                Self::DnsLabel.allows(text)
                    && text.starts_with(|first: char| first.is_ascii_lowercase())
            }
            Self::Subdomain => text.len() <= 253 && text.split('.').all(is_label),
            Self::Host => Self::Subdomain.allows(text.strip_prefix("*.").unwrap_or(text)),
            Self::PathSegment => !matches!(text, "" | "." | "..") && !text.contains(['/', '%']),
            Self::QualifiedName => match text.split_once('/') {
                Some((prefix, name)) => {
                    Self::Subdomain.allows(prefix)
                        && !name.is_empty()
                        && Self::LabelValue.allows(name)
                }
                None => !text.is_empty() && Self::LabelValue.allows(text),
            },
            Self::LabelValue => {
                text.is_empty() || text.len() <= 63 && only(b"-_.") && has_plain_ends(text)
            }
            Self::PortName => {
                text.len() <= 15
                    && is_label(text)
                    && !text.contains("--")
                    && text.bytes().any(|byte| byte.is_ascii_lowercase())
            }
            Self::DataKey => {
                text.len() <= 253 && only(b"-_.") && text != "." && !text.starts_with("..")
            }
            Self::EnvName => {
                !text.is_empty()
                    && text
                        .bytes()
                        .all(|byte| matches!(byte, b' '..=b'~') && byte != b'=')
            }
            Self::StrictEnvName => {
                only(b"-_.") && !text.starts_with(|first: char| first.is_ascii_digit())
            }
            Self::HeaderName => only(b"-"),
            Self::Ip => parse_ip(text).is_some(),
            Self::Cidr => parse_cidr(text).is_some(),
            Self::InnerPath => !text.is_empty() && !text.starts_with('/') && !has_parent_step(text),
        }
    }

    /// Says what this form is called, and how to write it.
    pub(crate) fn description(self) -> (&'static str, &'static str) {
        match self {
            Self::DnsLabel => (
                "name",
                "use at most 63 lowercase letters, digits and `-`, with no `-` at either end",
            ),
            Self::StrictDnsLabel => (
                "name",
                "use at most 63 lowercase letters, digits and `-`, start with a letter, and don't end with `-`",
            ),
            Self::Subdomain => (
                "name",
                "use at most 253 lowercase letters, digits, `-` and `.`, and start and end each part with a letter or digit",
            ),
            Self::Host => (
                "host name",
                "use a lowercase name such as `example.com` or `*.example.com`, without a scheme, port or path",
            ),
            Self::PathSegment => ("name", "use a name without `/` and `%`"),
            Self::QualifiedName => (
                "key",
                "use at most 63 letters, digits, `-`, `_` and `.` with a letter or digit at each end, after an optional prefix such as `example.com/`",
            ),
            Self::LabelValue => (
                "label value",
                "use at most 63 letters, digits, `-`, `_` and `.`, with a letter or digit at each end",
            ),
            Self::PortName => (
                "port name",
                "use at most 15 lowercase letters, digits and `-`, with at least one letter; write a port number without quotes",
            ),
            Self::DataKey => ("key", "use at most 253 letters, digits, `-`, `_` and `.`"),
            Self::EnvName => (
                "variable name",
                "use printable ASCII characters other than `=`",
            ),
            Self::StrictEnvName => (
                "variable name before Kubernetes 1.32",
                "use letters, digits, `-`, `_` and `.`, and don't start with a digit",
            ),
            Self::HeaderName => ("header name", "use letters, digits and `-`"),
            Self::Ip => ("IP address", "use an address such as `10.1.2.3`"),
            Self::Cidr => ("address range", "use a range such as `10.0.0.0/8`"),
            Self::InnerPath => (
                "relative path",
                "use a path that doesn't start with `/` and has no `..`",
            ),
        }
    }
}

fn is_label(text: &str) -> bool {
    has_plain_ends(text)
        && text
            .bytes()
            .all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-'))
}

fn has_plain_ends(text: &str) -> bool {
    let is_plain = |character: char| character.is_ascii_alphanumeric();
    text.starts_with(is_plain) && text.ends_with(is_plain)
}

pub(crate) fn has_parent_step(path: &str) -> bool {
    path.split('/').any(|step| step == "..")
}

/// Reads an address, allowing leading zeros as the server does.
pub(crate) fn parse_ip(text: &str) -> Option<IpAddr> {
    text.parse().ok().or_else(|| {
        let octets: Option<Vec<u8>> = text.splitn(5, '.').map(parse_digits).collect();
        <[u8; 4]>::try_from(octets?).ok().map(IpAddr::from)
    })
}

pub(crate) fn parse_cidr(text: &str) -> Option<(IpAddr, u32)> {
    let (address, length) = text.split_once('/')?;
    let (address, length) = (parse_ip(address)?, parse_digits(length)?);
    (length <= if address.is_ipv4() { 32 } else { 128 }).then_some((address, length))
}

/// Reads a number that has no sign.
pub(crate) fn parse_digits<T: std::str::FromStr>(text: &str) -> Option<T> {
    text.bytes()
        .all(|byte| byte.is_ascii_digit())
        .then(|| text.parse().ok())?
}

/// Decodes base64 as the server does, which ignores line breaks and spare bits.
pub(crate) fn decode_base64(text: &str) -> Option<Vec<u8>> {
    let config = GeneralPurposeConfig::new().with_decode_allow_trailing_bits(true);
    let engine = GeneralPurpose::new(&base64::alphabet::STANDARD, config);
    engine.decode(text.replace(['\r', '\n'], "")).ok()
}

/// Whether `text` has the form of a time in RFC 3339.
pub(crate) fn is_time(text: &str) -> bool {
    let fits = |text: &str, form: &str| {
        let agree = |(byte, wanted): (u8, u8)| {
            if wanted == b'0' {
                byte.is_ascii_digit()
            } else {
                byte.eq_ignore_ascii_case(&wanted)
            }
        };
        text.len() == form.len() && text.bytes().zip(form.bytes()).all(agree)
    };
    text.split_at_checked(19).is_some_and(|(start, rest)| {
        let zone = rest.trim_start_matches(|character: char| {
            character.is_ascii_digit() || matches!(character, '.' | ',')
        });
        fits(start, "0000-00-00T00:00:00")
            && ["Z", "+00:00", "-00:00"]
                .iter()
                .any(|form| fits(zone, form))
    })
}
