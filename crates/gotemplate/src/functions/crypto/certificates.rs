//! The functions that return a certificate with its key.

use std::net::IpAddr;

use jiff::SignedDuration;

use super::{
    cost,
    encodings::base64_argument,
    key::{Algorithm, Key},
    key_generation::{KeyType, generate},
    pem,
    x509::{Issuer, Request},
};
use crate::{
    call::{
        Call, CallResult, Function,
        Parameter::{self, Int, List, Str},
    },
    fault::{Fault, excerpt},
    value::{Field, SECOND, Value},
};

const TYPE_NAME: &str = "sprig.certificate";
const AUTHORITY: Parameter = Parameter::Named(TYPE_NAME);

pub(super) const FUNCTIONS: &[Function] = &[
    Function::new("genCA", &[Str, Int], |call| issue(call, Role::Authority)),
    Function::new("genCAWithKey", &[Str, Int, Str], |call| {
        issue(call, Role::Authority)
    }),
    Function::new("genSelfSignedCert", &[Str, List, List, Int], |call| {
        issue(call, Role::SelfSigned)
    }),
    Function::new(
        "genSelfSignedCertWithKey",
        &[Str, List, List, Int, Str],
        |call| issue(call, Role::SelfSigned),
    ),
    Function::new(
        "genSignedCert",
        &[Str, List, List, Int, AUTHORITY],
        |call| issue(call, Role::Signed),
    ),
    Function::new(
        "genSignedCertWithKey",
        &[Str, List, List, Int, AUTHORITY, Str],
        |call| issue(call, Role::Signed),
    ),
    Function::new("buildCustomCert", &[Str, Str], |call| {
        let (certificate, key) = (base64_argument(call, 0)?, base64_argument(call, 1)?);
        read_certificate(call, &certificate, 0)?;
        read_key(call, &key, 1)?;
        pair(call, &certificate, &key)
    }),
];

#[derive(Clone, Copy, PartialEq)]
enum Role {
    Authority,
    SelfSigned,
    Signed,
}

/// The position of the authority among the arguments.
const AUTHORITY_INDEX: usize = 4;

fn issue<'a>(call: &Call<'a, '_>, role: Role) -> CallResult<'a> {
    call.heap.slow_operation()?;
    let request = request(call, role)?;
    let authority = (role == Role::Signed)
        .then(|| authority(call))
        .transpose()?;
    let key = match call.arguments.len() - 1 {
        last if call.name.ends_with("WithKey") => read_key(call, call.string(last), last)?,
        _ => generate(call.environment, KeyType::Rsa2048)?,
    };
    let signer = authority.as_ref().map_or(&key, |(_, signer)| signer);
    if key.algorithm == Algorithm::Dsa || signer.algorithm == Algorithm::Dsa {
        return Err(unusable_key());
    }
    let issuer = authority.as_ref().and_then(|(der, _)| Issuer::parse(der));
    if let (Some(issuer), Some(public_key)) = (&issuer, signer.public_key())
        && issuer.public_key != public_key.bytes
    {
        let message = "the authority's key doesn't belong to its certificate";
        let help = "pass `buildCustomCert` the key that the certificate was made for";
        return Err(Fault::new(message, help).for_argument(AUTHORITY_INDEX));
    }
    let random = call.environment.random();
    let der = if call.environment.is_real() {
        let authority = issuer.as_ref().map(|issuer| (issuer, signer));
        (request.sign(&random.bytes(16)?, &key, authority)).ok_or_else(unusable_key)?
    } else {
        let usual_bytes = |key: &Key| {
            if key.algorithm == Algorithm::Rsa {
                385
            } else {
                170
            }
        };
        random.bytes(usual_bytes(&key) + usual_bytes(signer) + request.names_size())?
    };
    pair(
        call,
        pem::encode("CERTIFICATE", &der).as_bytes(),
        key.to_pem().as_bytes(),
    )
}

fn pair<'a>(call: &Call<'a, '_>, certificate: &[u8], key: &[u8]) -> CallResult<'a> {
    let field = |name, value| Field {
        name,
        json_name: None,
        value,
    };
    let fields = [
        field("Cert", call.text(certificate)?),
        field("Key", call.text(key)?),
    ];
    Ok(call.heap.structure(TYPE_NAME, &fields, None)?)
}

fn request<'a>(call: &Call<'a, '_>, role: Role) -> Result<Request<'a>, Fault> {
    let is_authority = role == Role::Authority;
    let invalid = |index, text: &[u8], what: &str, help: &str| {
        Fault::new(format!("\"{}\" is not {what}", excerpt(text)), help).for_argument(index)
    };
    let common_name = str::from_utf8(call.string(0))
        .map_err(|_| invalid(0, call.string(0), "UTF-8", "pass a name that is text"))?;
    let address = |text: &[u8]| {
        let parsed = str::from_utf8(text)
            .ok()
            .and_then(|text| text.parse::<IpAddr>().ok());
        parsed.ok_or_else(|| invalid(1, text, "an IP address", "put host names in the next list"))
    };
    let addresses = strings(call, 1)?
        .into_iter()
        .map(address)
        .collect::<Result<_, _>>()?;
    let dns_names = strings(call, 2)?;
    if let Some(name) = dns_names.iter().find(|name| !name.is_ascii()) {
        return Err(invalid(2, name, "ASCII", "write the DNS name in Punycode"));
    }
    // As in Helm, a validity of over 292 years wraps around.
    let days = call.int(if is_authority { 1 } else { 3 });
    let validity = SignedDuration::from_nanos(days.wrapping_mul(86_400 * SECOND));
    let now = call.environment.now();
    let request = Request {
        common_name,
        addresses,
        dns_names,
        validity: [now, now.checked_add(validity).unwrap_or(now)],
        is_authority,
    };
    // Encoding holds several copies at once.
    call.heap.check_room(8 * request.names_size())?;
    call.heap.step(request.names_size())?;
    Ok(request)
}

/// Returns the items of the argument at `index`, if it is a list.
fn strings<'a>(call: &Call<'a, '_>, index: usize) -> Result<Vec<&'a [u8]>, Fault> {
    let Value::List(list) = call.value(index) else {
        return Ok(Vec::new());
    };
    let string = |item: &Value<'a>| match *item {
        Value::Str(text) => Ok(call.heap.step(10 + text.len()).map(|()| text)?),
        other => {
            let (name, got) = (call.name, other.description());
            let message = format!("`{name}` needs a list of strings, but an item is {got}");
            Err(Fault::new(message, "make each item a string").for_argument(index))
        }
    };
    list.items().iter().map(string).collect()
}

/// Returns the DER of the authority's certificate, and its key.
fn authority(call: &Call<'_, '_>) -> Result<(Vec<u8>, Key), Fault> {
    let field = |name| match call.value(AUTHORITY_INDEX) {
        Value::Struct(pair) if let Some(Value::Str(text)) = pair.field(name) => text,
        _ => b"",
    };
    Ok((
        read_certificate(call, field("Cert"), AUTHORITY_INDEX)?,
        read_key(call, field("Key"), AUTHORITY_INDEX)?,
    ))
}

fn charge_for_reading(call: &Call<'_, '_>, text: &[u8]) -> Result<(), Fault> {
    call.heap.check_room(4 * text.len())?;
    Ok(call.heap.step(cost::CURVE_OPERATION + text.len())?)
}

fn read_certificate(call: &Call<'_, '_>, text: &[u8], index: usize) -> Result<Vec<u8>, Fault> {
    charge_for_reading(call, text)?;
    let der = pem::decode(text).map(|(_, der)| der);
    let is_valid =
        |der: &Vec<u8>| call.environment.is_placeholder(der) || Issuer::parse(der).is_some();
    der.filter(is_valid).ok_or_else(|| {
        let message = format!("`{}` can't read the certificate", call.name);
        Fault::new(message, "pass an X.509 certificate in PEM format").for_argument(index)
    })
}

fn read_key(call: &Call<'_, '_>, text: &[u8], index: usize) -> Result<Key, Fault> {
    charge_for_reading(call, text)?;
    Key::from_pem(call.environment, text).ok_or_else(|| {
        let message = format!("`{}` can't read the private key", call.name);
        Fault::new(message, "pass an unencrypted private key in PEM format").for_argument(index)
    })
}

fn unusable_key() -> Fault {
    Fault::new(
        "a certificate can't be made with this key",
        "use an RSA key of 2048, 3072 or 4096 bits, an ECDSA key on P-256 or P-384, or an Ed25519 key",
    )
}
