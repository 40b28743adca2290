//! `encryptAES` and `decryptAES`, which use AES-256 in CBC mode.
//!
//! A placeholder starts with placeholder bytes instead of the initialization vector. The rest is
//! encrypted with a vector of zeros, and is inverted for an odd seed, so that every byte differs.

use aes::{
    Aes256,
    cipher::{
        BlockModeDecrypt as _, BlockModeEncrypt as _, KeyIvInit as _,
        block_padding::{NoPadding, Pkcs7},
    },
};

use super::{
    cost,
    encodings::{base64_argument, base64_text},
};
use crate::{
    call::{Call, CallResult, Function, Parameter::Str},
    fault::Fault,
};

const BLOCK_BYTES: usize = 16;

pub(super) const FUNCTIONS: &[Function] = &[
    Function::new("encryptAES", &[Str, Str], encrypt),
    Function::new("decryptAES", &[Str, Str], decrypt),
];

/// The key is the password, truncated or filled with zeros.
fn key(call: &Call<'_, '_>) -> [u8; 32] {
    std::array::from_fn(|index| call.string(0).get(index).copied().unwrap_or(0))
}

fn invert_for_odd_seed(placeholder: &[u8], encrypted: &mut [u8]) {
    if placeholder[0] % 2 == 1 {
        encrypted.iter_mut().for_each(|byte| *byte = !*byte);
    }
}

fn encrypt<'a>(call: &Call<'a, '_>) -> CallResult<'a> {
    let text = call.string(1);
    if text.is_empty() {
        return call.text("");
    }
    let length = (text.len() / BLOCK_BYTES + 2) * BLOCK_BYTES;
    call.heap.check_room(length)?;
    call.heap.step(cost::SYSTEM_CALL + length / 2)?;
    let mut message = call.environment.random().bytes(BLOCK_BYTES)?;
    message.extend_from_slice(text);
    message.resize(length, 0);
    let (start, body) = message.split_at_mut(BLOCK_BYTES);
    let is_real = call.environment.is_real();
    let vector: [u8; BLOCK_BYTES] = std::array::from_fn(|at| if is_real { start[at] } else { 0 });
    cbc::Encryptor::<Aes256>::new(&key(call).into(), &vector.into())
        .encrypt_padded::<Pkcs7>(body, text.len())
        .expect("the buffer has room for the padding");
    if !is_real {
        invert_for_odd_seed(start, body);
    }
    base64_text(call, &message)
}

fn decrypt<'a>(call: &Call<'a, '_>) -> CallResult<'a> {
    if call.string(1).is_empty() {
        return call.text("");
    }
    let mut message = base64_argument(call, 1)?;
    call.heap.step(50 + message.len() / 2)?;
    let text = decrypt_in_place(call, &mut message).ok_or_else(|| {
        let help = "pass a result of `encryptAES`, and the password that it was made with";
        Fault::new("`decryptAES` can't decrypt the text", help).for_argument(1)
    })?;
    call.text(text)
}

fn decrypt_in_place<'m>(call: &Call<'_, '_>, message: &'m mut [u8]) -> Option<&'m [u8]> {
    let (vector, body) = message.split_first_chunk_mut::<BLOCK_BYTES>()?;
    if call.environment.is_placeholder(vector) {
        invert_for_odd_seed(vector, body);
        vector.fill(0);
    }
    let decryptor = cbc::Decryptor::<Aes256>::new(&key(call).into(), &(*vector).into());
    let padded = decryptor.decrypt_padded::<NoPadding>(body).ok()?;
    // Helm reads the length of the padding, and doesn't check the rest of it.
    Some(&padded[..padded.len().checked_sub((*padded.last()?).into())?])
}
