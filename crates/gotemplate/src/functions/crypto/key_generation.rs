//! `genPrivateKey`, and the keys for new certificates.

use getrandom::SysRng;
use ring::{
    rand::SystemRandom,
    signature::{ECDSA_P256_SHA256_ASN1_SIGNING, EcdsaKeyPair},
};
use rsa::pkcs1::EncodeRsaPrivateKey as _;

use super::{
    asn1, cost,
    key::{Algorithm, Key},
};
use crate::{
    call::{Call, CallResult, Function, Parameter::Str},
    environment::{Environment, no_randomness},
    fault::Fault,
};

pub(super) const FUNCTIONS: &[Function] = &[Function::new("genPrivateKey", &[Str], private_key)];

#[derive(Clone, Copy)]
pub(super) enum KeyType {
    Rsa2048,
    Rsa4096,
    Dsa2048,
    P256,
    Ed25519,
}

fn private_key<'a>(call: &Call<'a, '_>) -> CallResult<'a> {
    let key_type = match call.string(0) {
        b"" | b"rsa" => KeyType::Rsa4096,
        b"dsa" => KeyType::Dsa2048,
        b"ecdsa" => KeyType::P256,
        b"ed25519" => KeyType::Ed25519,
        other => return call.text([b"Unknown type ", other].concat()),
    };
    match key_type {
        KeyType::P256 | KeyType::Ed25519 => call.heap.step(cost::CURVE_OPERATION)?,
        _ => call.heap.slow_operation()?,
    }
    call.text(generate(call.environment, key_type)?.to_pem())
}

/// The caller charges for the work.
pub(super) fn generate(environment: &Environment, key_type: KeyType) -> Result<Key, Fault> {
    let random = environment.random();
    if !environment.is_real() {
        let (algorithm, usual_bytes) = match key_type {
            KeyType::Rsa2048 => (Algorithm::Rsa, 1191),
            KeyType::Rsa4096 => (Algorithm::Rsa, 2347),
            KeyType::Dsa2048 => (Algorithm::Dsa, 858),
            KeyType::P256 => (Algorithm::Ecdsa, 121),
            KeyType::Ed25519 => (Algorithm::Ed25519, 48),
        };
        let der = random.bytes(usual_bytes)?;
        return Ok(Key { algorithm, der });
    }
    let key = match key_type {
        KeyType::Rsa2048 => rsa(2048),
        KeyType::Rsa4096 => rsa(4096),
        KeyType::Dsa2048 => dsa(),
        KeyType::P256 => p256(),
        KeyType::Ed25519 => Some(Key::from_ed25519_seed(&random.bytes(32)?)),
    };
    key.ok_or_else(no_randomness)
}

fn rsa(bits: usize) -> Option<Key> {
    let key = rsa::PrivateKey::new(&mut SysRng, bits).ok()?;
    Some(Key {
        algorithm: Algorithm::Rsa,
        der: key.to_pkcs1_der().ok()?.as_bytes().to_vec(),
    })
}

fn dsa() -> Option<Key> {
    let size = dsa::KeySize::DSA_2048_256;
    let group = dsa::Components::try_generate_from_rng_with_key_size(&mut SysRng, size).ok()?;
    let key = dsa::SigningKey::try_generate_from_rng_with_components(&mut SysRng, group).ok()?;
    let (public, version) = (key.verifying_key(), dsa::BoxedUint::zero());
    let group = public.components();
    let numbers: [&dsa::BoxedUint; 6] = [
        &version,
        group.p(),
        group.q(),
        group.g(),
        public.y(),
        key.x(),
    ];
    let fields = numbers.map(|number| asn1::integer(&number.to_be_bytes()));
    Some(Key {
        algorithm: Algorithm::Dsa,
        der: asn1::sequence(&[&fields.concat()]),
    })
}

fn p256() -> Option<Key> {
    let document =
        EcdsaKeyPair::generate_pkcs8(&ECDSA_P256_SHA256_ASN1_SIGNING, &SystemRandom::new());
    Key::from_pkcs8(document.ok()?.as_ref())
}
