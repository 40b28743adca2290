//! Checksums.

use ring::digest::{self, Algorithm};

use crate::call::{Call, CallResult, Function, Parameter::Str};

pub(super) const FUNCTIONS: &[Function] = &[
    Function::new("sha1sum", &[Str], |call| {
        sum(call, &digest::SHA1_FOR_LEGACY_USE_ONLY)
    }),
    Function::new("sha256sum", &[Str], |call| sum(call, &digest::SHA256)),
    Function::new("sha512sum", &[Str], |call| sum(call, &digest::SHA512)),
    Function::new("adler32sum", &[Str], |call| {
        call.text(adler2::adler32_slice(call.string(0)).to_string())
    }),
];

fn sum<'a>(call: &Call<'a, '_>, algorithm: &'static Algorithm) -> CallResult<'a> {
    let text = call.string(0);
    call.heap.step(30 + text.len() / 6)?;
    call.text(hex::encode(digest::digest(algorithm, text)))
}
