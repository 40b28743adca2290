//! `bcrypt`, `htpasswd` and `derivePassword`. As in Helm, they return their errors as text.

use ring::hmac;

use crate::{
    call::{
        Call, CallResult, Function,
        Parameter::{Integer, Str},
    },
    fault::Fault,
    value::IntType,
};

pub(super) const FUNCTIONS: &[Function] = &[
    Function::new("bcrypt", &[Str], |call| {
        call.text(bcrypt(call, call.string(0))?)
    }),
    Function::new("htpasswd", &[Str, Str], |call| match call.string(0) {
        user if user.contains(&b':') => call.text([b"invalid username: ", user].concat()),
        user => call.text([user, b":", &bcrypt(call, call.string(1))?].concat()),
    }),
    Function::new(
        "derivePassword",
        &[Integer(IntType::Uint64), Str, Str, Str, Str],
        derive,
    ),
];

fn bcrypt(call: &Call<'_, '_>, password: &[u8]) -> Result<Vec<u8>, Fault> {
    const COST: u32 = 10;
    const DIGITS: &[u8] = b"./ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789";
    const TOO_LONG: &str =
        "failed to encrypt string with bcrypt: bcrypt: password length exceeds 72 bytes";
    if password.len() > 72 {
        return Ok(TOO_LONG.into());
    }
    call.heap.slow_operation()?;
    let mut random = call.environment.random();
    if !call.environment.is_real() {
        let prefix = format!("$2a${COST}$").into_bytes().into_iter().map(Ok);
        return prefix
            .chain((0..53).map(|_| random.choose(DIGITS)))
            .collect();
    }
    let salt = random.bytes(16)?.try_into().expect("16 bytes");
    let hash = bcrypt::hash_with_salt(password, COST, salt).expect("a valid cost");
    Ok(hash.format_for_version(bcrypt::Version::TwoA).into())
}

/// Implements version 3 of the Master Password algorithm.
fn derive<'a>(call: &Call<'a, '_>) -> CallResult<'a> {
    let counter = call.int(0);
    if counter < 0 {
        let message = format!("`derivePassword` can't use the counter {counter}");
        return Err(Fault::new(message, "pass a counter that is not negative").for_argument(0));
    }
    let Some(patterns) = patterns(call.string(1)) else {
        return call.text([b"cannot find password template ", call.string(1)].concat());
    };
    let (password, user, site) = (call.string(2), call.string(3), call.string(4));
    call.heap.slow_operation()?;
    call.heap.step(password.len() + user.len() + site.len())?;
    let patterns: Vec<_> = patterns.split(' ').collect();
    if !call.environment.is_real() {
        let mut random = call.environment.random();
        let chosen = patterns[0]
            .bytes()
            .map(|class| random.choose(characters(class)));
        return call.text(chosen.collect::<Result<Vec<_>, _>>()?);
    }
    let scoped = |text: &[u8]| {
        let length = (text.len() as u32).to_be_bytes();
        [b"com.lyndir.masterpassword", &length[..], text].concat()
    };
    let mut key = [0; 64];
    let effort = scrypt::Params::new(15, 8, 2).expect("fixed parameters");
    scrypt::scrypt(password, &scoped(user), &effort, &mut key).expect("a fixed length");
    let message = [scoped(site), (counter as u32).to_be_bytes().into()].concat();
    let seed = hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, &key), &message);
    let seed = seed.as_ref();
    let pattern = patterns[usize::from(seed[0]) % patterns.len()];
    let chosen = pattern.bytes().map(characters).zip(&seed[1..]);
    call.text(Vec::from_iter(
        chosen.map(|(set, byte)| set[usize::from(*byte) % set.len()]),
    ))
}

/// Each letter of a pattern stands for one of its [`characters`].
fn patterns(password_type: &[u8]) -> Option<&'static str> {
    Some(match password_type {
        b"maximum" => "anoxxxxxxxxxxxxxxxxx axxxxxxxxxxxxxxxxxno",
        b"long" => {
            "CvcvnoCvcvCvcv CvcvCvcvnoCvcv CvcvCvcvCvcvno CvccnoCvcvCvcv CvccCvcvnoCvcv \
             CvccCvcvCvcvno CvcvnoCvccCvcv CvcvCvccnoCvcv CvcvCvccCvcvno CvcvnoCvcvCvcc \
             CvcvCvcvnoCvcc CvcvCvcvCvccno CvccnoCvccCvcv CvccCvccnoCvcv CvccCvccCvcvno \
             CvcvnoCvccCvcc CvcvCvccnoCvcc CvcvCvccCvccno CvccnoCvcvCvcc CvccCvcvnoCvcc \
             CvccCvcvCvccno"
        }
        b"medium" => "CvcnoCvc CvcCvcno",
        b"short" => "Cvcn",
        b"basic" => "aaanaaan aannaaan aaannaaa",
        b"pin" => "nnnn",
        _ => return None,
    })
}

fn characters(class: u8) -> &'static [u8] {
    const ALL: &[u8] = b"AEIOUaeiouBCDFGHJKLMNPQRSTVWXYZbcdfghjklmnpqrstvwxyz0123456789!@#$%^&*()";
    match class {
        b'v' => &ALL[5..10],
        b'C' => &ALL[10..31],
        b'c' => &ALL[31..52],
        b'a' => &ALL[..52],
        b'n' => &ALL[52..62],
        b'o' => b"@&%?,=[]_:-+*$#!'^~;()/.",
        _ => ALL,
    }
}
