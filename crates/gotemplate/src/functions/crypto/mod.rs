//! Hashes, encodings, random data, keys and certificates.

mod aes;
mod asn1;
mod certificates;
mod cost;
mod encodings;
mod hashes;
mod key;
mod key_generation;
mod passwords;
mod pem;
mod random;
mod x509;

use crate::call::Function;

pub(super) const GROUPS: &[&[Function]] = &[
    aes::FUNCTIONS,
    certificates::FUNCTIONS,
    encodings::FUNCTIONS,
    hashes::FUNCTIONS,
    key_generation::FUNCTIONS,
    passwords::FUNCTIONS,
    random::FUNCTIONS,
];
