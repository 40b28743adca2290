//! Writes certificates with the fields that Helm's have, and reads those of an issuer.

use std::net::IpAddr;

use jiff::Timestamp;
use ring::digest::{SHA256, digest};

use super::{
    asn1::{
        self, BIT_STRING, EXPLICIT, IMPLICIT, OCTET_STRING, SET, TRUE, element, identifier,
        sequence,
    },
    key::Key,
};

const SUBJECT_KEY_ID: &str = "2.5.29.14";

/// What a template asks a certificate to say.
pub(super) struct Request<'r> {
    pub(super) common_name: &'r str,
    pub(super) addresses: Vec<IpAddr>,
    pub(super) dns_names: Vec<&'r [u8]>,
    pub(super) validity: [Timestamp; 2],
    pub(super) is_authority: bool,
}

/// What a new certificate needs from the one that signs it.
pub(super) struct Issuer<'c> {
    subject: &'c [u8],
    pub(super) public_key: &'c [u8],
    key_id: Option<&'c [u8]>,
}

impl<'c> Issuer<'c> {
    pub(super) fn parse(certificate: &'c [u8]) -> Option<Self> {
        let [body, _algorithm, _signature] = asn1::elements(certificate)?[..] else {
            return None;
        };
        let fields = asn1::elements(body)?;
        let has_version = fields.first()?[0] == EXPLICIT;
        let [
            _serial,
            _algorithm,
            _issuer,
            _validity,
            subject,
            key,
            ref optional @ ..,
        ] = fields[usize::from(has_version)..]
        else {
            return None;
        };
        let extensions = optional
            .iter()
            .find_map(|field| asn1::contents(EXPLICIT + 3, field));
        let extensions = extensions.map_or(Some(Vec::new()), asn1::elements)?;
        let wanted = identifier(SUBJECT_KEY_ID);
        let key_id = extensions.into_iter().find_map(|extension| {
            let parts =
                asn1::elements(extension).filter(|parts| parts.first() == Some(&&wanted[..]))?;
            asn1::contents(OCTET_STRING, asn1::contents(OCTET_STRING, parts.last()?)?)
        });
        Some(Self {
            subject,
            public_key: asn1::bit_string_contents(asn1::elements(key)?.get(1)?)?,
            key_id,
        })
    }
}

impl Request<'_> {
    /// Returns about how many bytes the names add to a certificate.
    pub(super) fn names_size(&self) -> usize {
        let dns_names = self.dns_names.iter().map(|name| name.len() + 2);
        2 * self.common_name.len() + 6 * self.addresses.len() + dns_names.sum::<usize>()
    }

    /// Returns the certificate for `key`, which signs it unless there is an `authority`.
    pub(super) fn sign(
        &self,
        serial: &[u8],
        key: &Key,
        authority: Option<(&Issuer<'_>, &Key)>,
    ) -> Option<Vec<u8>> {
        let (subject, public_key) = (self.subject(), key.public_key()?);
        let (issuer, issuer_key_id, signer) = match authority {
            Some((issuer, signer)) => (issuer.subject, issuer.key_id, signer),
            None => (&subject[..], None, key),
        };
        let issuer_key_id = issuer_key_id.filter(|_| issuer != subject);
        let algorithm = signer.signature_algorithm()?;
        let body = sequence(&[
            &element(EXPLICIT, &[&asn1::integer(&[2])]),
            &asn1::integer(serial),
            &algorithm,
            issuer,
            &sequence(&[&self.validity.map(time).concat()]),
            &subject,
            &sequence(&[&public_key.algorithm, &asn1::bit_string(&public_key.bytes)]),
            &element(
                EXPLICIT + 3,
                &[&self.extensions(&public_key.bytes, issuer_key_id)],
            ),
        ]);
        let signature = asn1::bit_string(&signer.sign(&body)?);
        Some(sequence(&[&body, &algorithm, &signature]))
    }

    fn subject(&self) -> Vec<u8> {
        const UTF8_STRING: u8 = 0x0c;
        const PRINTABLE_STRING: u8 = 0x13;
        let name = self.common_name.as_bytes();
        if name.is_empty() {
            return sequence(&[]);
        }
        let is_printable =
            |byte: &u8| byte.is_ascii_alphanumeric() || b" '()+,-./:=?".contains(byte);
        let tag = if name.iter().all(is_printable) {
            PRINTABLE_STRING
        } else {
            UTF8_STRING
        };
        let attribute = sequence(&[&identifier("2.5.4.3"), &element(tag, &[name])]);
        sequence(&[&element(SET, &[&attribute])])
    }

    fn extensions(&self, public_key: &[u8], issuer_key_id: Option<&[u8]>) -> Vec<u8> {
        // Every key may sign and encipher keys. An authority's may also sign certificates.
        let (key_usage, constraints) = if self.is_authority {
            ([2, 0xa4], TRUE)
        } else {
            ([5, 0xa0], &[][..])
        };
        let server_and_client = ["1.3.6.1.5.5.7.3.1", "1.3.6.1.5.5.7.3.2"].map(identifier);
        let mut all = vec![
            extension("2.5.29.15", true, &element(BIT_STRING, &[&key_usage])),
            extension(
                "2.5.29.37",
                false,
                &sequence(&[&server_and_client.concat()]),
            ),
            extension("2.5.29.19", true, &sequence(&[constraints])),
        ];
        if self.is_authority {
            let key_id = element(OCTET_STRING, &[&digest(&SHA256, public_key).as_ref()[..20]]);
            all.push(extension(SUBJECT_KEY_ID, false, &key_id));
        }
        if let Some(key_id) = issuer_key_id {
            all.push(extension(
                "2.5.29.35",
                false,
                &sequence(&[&element(IMPLICIT, &[key_id])]),
            ));
        }
        let dns_names = self
            .dns_names
            .iter()
            .map(|name| element(IMPLICIT + 2, &[name]));
        let addresses = self
            .addresses
            .iter()
            .map(|address| match address.to_canonical() {
                IpAddr::V4(address) => element(IMPLICIT + 7, &[&address.octets()]),
                IpAddr::V6(address) => element(IMPLICIT + 7, &[&address.octets()]),
            });
        let names: Vec<u8> = dns_names.chain(addresses).flatten().collect();
        if !names.is_empty() {
            all.push(extension(
                "2.5.29.17",
                self.common_name.is_empty(),
                &sequence(&[&names]),
            ));
        }
        sequence(&[&all.concat()])
    }
}

fn extension(name: &str, is_critical: bool, value: &[u8]) -> Vec<u8> {
    let critical = if is_critical { TRUE } else { &[] };
    sequence(&[
        &identifier(name),
        critical,
        &element(OCTET_STRING, &[value]),
    ])
}

fn time(instant: Timestamp) -> Vec<u8> {
    const UTC_TIME: u8 = 0x17;
    const GENERALIZED_TIME: u8 = 0x18;
    let text = instant.strftime("%Y%m%d%H%M%SZ").to_string();
    if ("1950".."2050").contains(&&text[..4]) {
        element(UTC_TIME, &[&text.as_bytes()[2..]])
    } else {
        element(GENERALIZED_TIME, &[text.as_bytes()])
    }
}
