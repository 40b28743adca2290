//! Reads and writes the DER elements that keys and certificates consist of.

use der::{
    Decode as _, Encode as _, Length, Reader as _, SliceReader,
    asn1::{AnyRef, ObjectIdentifier},
};

pub(super) const BOOLEAN: u8 = 0x01;
pub(super) const INTEGER: u8 = 0x02;
pub(super) const BIT_STRING: u8 = 0x03;
pub(super) const OCTET_STRING: u8 = 0x04;
pub(super) const SEQUENCE: u8 = 0x30;
pub(super) const SET: u8 = 0x31;
/// The tag of the field `[0]` that has a plain value. Add the number for another field.
pub(super) const IMPLICIT: u8 = 0x80;
/// The tag of the field `[0]` that contains an element. Add the number for another field.
pub(super) const EXPLICIT: u8 = 0xa0;

pub(super) const NULL: &[u8] = &[0x05, 0];
pub(super) const TRUE: &[u8] = &[BOOLEAN, 1, 0xff];

pub(super) fn element(tag: u8, parts: &[&[u8]]) -> Vec<u8> {
    let contents = parts.concat();
    let length = Length::try_from(contents.len()).and_then(|length| length.to_der());
    let length = length.expect("the memory limit is below DER's");
    [&[tag], &length[..], &contents].concat()
}

pub(super) fn sequence(parts: &[&[u8]]) -> Vec<u8> {
    element(SEQUENCE, parts)
}

pub(super) fn bit_string(bytes: &[u8]) -> Vec<u8> {
    element(BIT_STRING, &[&[0], bytes])
}

/// Encodes a big-endian number that is not negative.
pub(super) fn integer(bytes: &[u8]) -> Vec<u8> {
    match &bytes[bytes.iter().take_while(|byte| **byte == 0).count()..] {
        digits @ [0..0x80, ..] => element(INTEGER, &[digits]),
        digits => element(INTEGER, &[&[0], digits]),
    }
}

/// Encodes a fixed object identifier, such as `2.5.4.3`.
pub(super) fn identifier(dotted: &str) -> Vec<u8> {
    element(0x06, &[ObjectIdentifier::new_unwrap(dotted).as_bytes()])
}

/// Returns the contents of `der`, if it is one element with this tag.
pub(super) fn contents(tag: u8, der: &[u8]) -> Option<&[u8]> {
    (der.first() == Some(&tag)).then_some(AnyRef::from_der(der).ok()?.value())
}

pub(super) fn bit_string_contents(der: &[u8]) -> Option<&[u8]> {
    contents(BIT_STRING, der)?.strip_prefix(&[0])
}

/// Returns the elements of a sequence, each with its tag and length.
pub(super) fn elements(der: &[u8]) -> Option<Vec<&[u8]>> {
    /// No sequence that is read has nearly as many in practice.
    const MAX_ELEMENTS: usize = 1000;
    let mut reader = SliceReader::new(contents(SEQUENCE, der)?).ok()?;
    let mut elements = Vec::new();
    while !reader.is_finished() && elements.len() < MAX_ELEMENTS {
        elements.push(reader.tlv_bytes().ok()?);
    }
    reader.is_finished().then_some(elements)
}
