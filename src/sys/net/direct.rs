//! The client for a server's own replicas, which are never reached through a proxy.

use std::{collections::HashMap, time::Duration};

use anyhow::Result;
use ureq::{
    Agent, Body,
    config::Config,
    http::{Response, Uri},
    tls::{RootCerts, TlsConfig},
    unversioned::{
        resolver::{DefaultResolver, ResolvedSocketAddrs, Resolver},
        transport::{DefaultConnector, NextTimeout},
    },
};
use url::Url;

use super::client::{agent_config, describe_error, tls_config};

/// Sends GET requests. It follows no redirect, and treats no HTTP status as an error.
pub(crate) struct DirectClient {
    tls: TlsConfig,
    tls_name: Option<String>,
    /// The agent for each origin. Each keeps its connections.
    agents: HashMap<String, Agent>,
}

/// Resolves every name to the addresses of one origin.
#[derive(Debug)]
struct FixedOrigin(Uri);

impl Resolver for FixedOrigin {
    fn resolve(
        &self,
        _: &Uri,
        config: &Config,
        timeout: NextTimeout,
    ) -> Result<ResolvedSocketAddrs, ureq::Error> {
        DefaultResolver::default().resolve(&self.0, config, timeout)
    }
}

impl DirectClient {
    /// With `tls_name`, a server's certificate must have that name instead of its URL's host.
    pub(crate) fn new(roots: RootCerts, tls_name: Option<String>) -> Self {
        Self {
            tls: tls_config(roots, None),
            tls_name,
            agents: HashMap::new(),
        }
    }

    /// `timeout` includes reading the body.
    pub(crate) fn get(
        &mut self,
        url: &str,
        headers: &[(&str, &str)],
        timeout: Duration,
    ) -> Result<Response<Body>> {
        let mut url = Url::parse(url)?;
        let origin = url.origin().ascii_serialization();
        let resolver = FixedOrigin(origin.parse()?);
        let agent = self.agents.entry(origin).or_insert_with(|| {
            let config = agent_config(self.tls.clone()).proxy(None).build();
            Agent::with_parts(config, DefaultConnector::default(), resolver)
        });
        if self.tls_name.is_some() && url.scheme() == "https" {
            url.set_host(self.tls_name.as_deref())?;
        }
        let request = (headers.iter()).fold(agent.get(url.as_str()), |request, (name, value)| {
            request.header(*name, *value)
        });
        let request = request.config().timeout_global(Some(timeout)).build();
        request.call().map_err(|error| describe_error(error, None))
    }
}
