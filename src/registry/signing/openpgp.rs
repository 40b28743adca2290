//! Writes the three OpenPGP packets that Helm needs, in version 4 of RFC 9580. It reads none.

use charthouse_core::Digest;
use sha1::{Digest as _, Sha1};

use super::keys::{PrivateKey, PublicKey, base64_lines};

/// The creation time of every key and signature: the start of 2020. It is part of a key's
/// fingerprint, so a change would invalidate the keyrings that users have.
const CREATED: [u8; 4] = 1_577_836_800_u32.to_be_bytes();
const VERSION: u8 = 4;
const ECDSA: u8 = 19;
const SHA256: u8 = 8;
const P256_OID: [u8; 8] = [0x2a, 0x86, 0x48, 0xce, 0x3d, 0x03, 0x01, 0x07];

#[derive(Clone, Copy)]
enum Packet {
    Signature = 2,
    PublicKey = 6,
    UserId = 13,
}

#[derive(Clone, Copy, PartialEq)]
enum SignatureType {
    Text = 0x01,
    Certification = 0x13,
}

#[derive(Clone, Copy)]
enum Subpacket {
    CreationTime = 2,
    IssuerKeyId = 16,
    KeyFlags = 27,
    IssuerFingerprint = 33,
}

/// The key flags that allow certifying and signing.
const CERTIFIES_AND_SIGNS: u8 = 0x03;

/// Returns the key as an entry of a binary keyring, with a user ID that it has certified.
pub(super) fn certificate(key: &PrivateKey) -> Vec<u8> {
    let user = format!("Charthouse signing key {:.16}", key.public().fingerprint());
    let certified = [
        &hashed_key(key.public())[..],
        &[0xb4],
        &(user.len() as u32).to_be_bytes(),
        user.as_bytes(),
    ];
    [
        packet(Packet::PublicKey, &key_body(key.public())),
        packet(Packet::UserId, user.as_bytes()),
        signature(key, SignatureType::Certification, &certified.concat()),
    ]
    .concat()
}

/// Returns a cleartext message that each of `keys` has signed. No line may start with a dash, end
/// with a space, or contain a line break.
pub(super) fn sign_cleartext(keys: &[PrivateKey], lines: &[String]) -> String {
    let signed = lines.join("\r\n");
    let packets: Vec<u8> = (keys.iter())
        .flat_map(|key| signature(key, SignatureType::Text, signed.as_bytes()))
        .collect();
    format!(
        "-----BEGIN PGP SIGNED MESSAGE-----\nHash: SHA256\n\n{}\n\
         -----BEGIN PGP SIGNATURE-----\n\n{}={}-----END PGP SIGNATURE-----\n",
        lines.join("\n"),
        base64_lines(&packets),
        base64_lines(&crc24(&packets).to_be_bytes()[1..]),
    )
}

fn key_body(key: &PublicKey) -> Vec<u8> {
    let algorithm = [ECDSA, P256_OID.len() as u8];
    let point = integer(&key.point());
    [&[VERSION][..], &CREATED, &algorithm, &P256_OID, &point].concat()
}

/// Returns the form in which a key enters a fingerprint or a certification.
fn hashed_key(key: &PublicKey) -> Vec<u8> {
    [vec![0x99], with_length(&key_body(key))].concat()
}

fn signature(key: &PrivateKey, kind: SignatureType, content: &[u8]) -> Vec<u8> {
    let fingerprint = Sha1::digest(hashed_key(key.public()));
    let mut subpackets = [
        subpacket(Subpacket::CreationTime, &CREATED),
        subpacket(
            Subpacket::IssuerFingerprint,
            &[&[VERSION], &fingerprint[..]].concat(),
        ),
        // Helm 3 finds a key only by this.
        subpacket(Subpacket::IssuerKeyId, &fingerprint[12..]),
    ]
    .concat();
    if kind == SignatureType::Certification {
        subpackets.extend(subpacket(Subpacket::KeyFlags, &[CERTIFIES_AND_SIGNS]));
    }
    let header = [
        vec![VERSION, kind as u8, ECDSA, SHA256],
        with_length(&subpackets),
    ]
    .concat();
    let header_length = (header.len() as u32).to_be_bytes();
    let message = [content, &header, &[VERSION, 0xff], &header_length].concat();
    let (r, s) = key.sign(&message).split_bytes();
    let unhashed_subpackets = with_length(&[]);
    let digest_start = Digest::of(&message).as_bytes()[..2].to_vec();
    let body = [
        header,
        unhashed_subpackets,
        digest_start,
        integer(&r),
        integer(&s),
    ];
    packet(Packet::Signature, &body.concat())
}

/// Frames a packet. Every body here is under 192 bytes, so its length takes one byte.
fn packet(kind: Packet, body: &[u8]) -> Vec<u8> {
    [&[0xc0 | kind as u8, body.len() as u8], body].concat()
}

fn subpacket(kind: Subpacket, body: &[u8]) -> Vec<u8> {
    [&[body.len() as u8 + 1, kind as u8], body].concat()
}

fn with_length(bytes: &[u8]) -> Vec<u8> {
    [&(bytes.len() as u16).to_be_bytes(), bytes].concat()
}

/// Encodes a big-endian number as its length in bits, and its bytes without leading zeros.
fn integer(bytes: &[u8]) -> Vec<u8> {
    let bytes = &bytes[bytes.iter().take_while(|&&byte| byte == 0).count()..];
    let unused_bits = bytes.first().map_or(0, |first| first.leading_zeros());
    let bits = bytes.len() as u16 * 8 - unused_bits as u16;
    [&bits.to_be_bytes(), bytes].concat()
}

/// Computes the armor's checksum. It is optional, but GnuPG misreads some messages without it.
fn crc24(bytes: &[u8]) -> u32 {
    let shift = |crc: u32, _| (crc << 1) ^ if crc & 0x80_0000 == 0 { 0 } else { 0x186_4cfb };
    (bytes.iter()).fold(0xb7_04ce, |crc, &byte| {
        (0..8).fold(crc ^ (u32::from(byte) << 16), shift)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_integer_has_no_leading_zeros() {
        assert_eq!(integer(&[0, 0, 1, 0xff]), [0, 9, 1, 0xff]);
        assert_eq!(integer(&[0x80, 0]), [0, 16, 0x80, 0]);
    }
}
