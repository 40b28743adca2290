//! Outgoing HTTP, and the TLS crypto provider.

mod address;
mod certificates;
mod client;
mod proxy;

pub(crate) use address::{decode_credential, is_loopback, without_credentials};
pub(crate) use certificates::read_certificates;
pub(crate) use client::{Client, Payload, crypto_provider, follow_redirects};
