//! Outgoing HTTP, and the TLS crypto provider.

mod address;
mod certificates;
mod client;
mod direct;
mod proxy;

pub(crate) use address::{decode_credential, is_loopback, without_credentials};
pub(crate) use certificates::{parse_certificates, read_certificates};
pub(crate) use client::{Client, Payload, crypto_provider, follow_redirects};
pub(crate) use direct::DirectClient;
