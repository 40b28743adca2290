//! Hashes, encodings, random data, keys and certificates.

use crate::call::Function;

pub(super) const GROUPS: &[&[Function]] = &[];
