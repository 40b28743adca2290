//! Outgoing HTTP, and the TLS crypto provider.

mod address;
mod client;
mod direct;
mod proxy;

pub(crate) use address::{decode_credential, is_loopback, without_credentials};
pub(crate) use client::{Client, Payload, crypto_provider, follow_redirects, parse_certificates};
pub(crate) use direct::DirectClient;
