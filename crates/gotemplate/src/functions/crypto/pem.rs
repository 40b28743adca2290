//! Reads and writes PEM, the text form of keys and certificates.

use base64::Engine as _;
use bstr::ByteSlice as _;

use super::encodings::BASE64;

pub(super) fn encode(label: &str, der: &[u8]) -> String {
    let mut text = format!("-----BEGIN {label}-----\n");
    for line in der.chunks(48) {
        BASE64.encode_string(line, &mut text);
        text.push('\n');
    }
    format!("{text}-----END {label}-----\n")
}

/// Returns the label and the contents of the first block. Other text may surround it.
pub(super) fn decode(text: &[u8]) -> Option<(&[u8], Vec<u8>)> {
    let mut lines = text.lines().map(<[u8]>::trim_ascii_end);
    let label = lines.find_map(|line| boundary(line, "-----BEGIN "))?;
    let mut digits = Vec::new();
    for line in lines.skip_while(|header| header.contains(&b':')) {
        if let Some(end) = boundary(line, "-----END ") {
            return (end == label).then_some((label, BASE64.decode(digits).ok()?));
        }
        digits.extend(line.iter().filter(|byte| !byte.is_ascii_whitespace()));
    }
    None
}

fn boundary<'t>(line: &'t [u8], start: &str) -> Option<&'t [u8]> {
    line.strip_prefix(start.as_bytes())?.strip_suffix(b"-----")
}
