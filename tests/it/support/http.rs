//! Sends plain HTTP requests, with no proxy and no redirects. No status is treated as an error.

use std::io::BufRead;

use serde_json::Value;
use ureq::{
    Agent,
    http::{HeaderMap, Request},
};

use super::WAIT_LIMIT;

pub(crate) struct Response {
    pub(crate) status: u16,
    pub(crate) headers: HeaderMap,
    pub(crate) body: Vec<u8>,
    method: String,
    url: String,
}

pub(crate) fn request(method: &str, url: &str, headers: &[(&str, &str)], body: &[u8]) -> Response {
    let config = Agent::config_builder()
        .proxy(None)
        .max_redirects(0)
        .http_status_as_error(false)
        .timeout_global(Some(WAIT_LIMIT));
    let agent = Agent::new_with_config(config.build());
    let mut request = Request::builder().method(method).uri(url);
    for (name, value) in headers {
        request = request.header(*name, *value);
    }
    let response = match body {
        [] if matches!(method, "GET" | "HEAD" | "DELETE" | "OPTIONS") => {
            agent.run(request.body(()).unwrap())
        }
        body => agent.run(request.body(body).unwrap()),
    };
    let (head, mut body) = response
        .unwrap_or_else(|error| panic!("{method} {url}: {error}"))
        .into_parts();
    Response {
        status: head.status.as_u16(),
        headers: head.headers,
        body: body.with_config().limit(u64::MAX).read_to_vec().unwrap(),
        method: method.to_owned(),
        url: url.to_owned(),
    }
}

/// Reads the request line and the headers that a client sent to a mock server.
pub(crate) fn read_head(client: impl BufRead) -> Vec<String> {
    let lines = client.lines().map_while(Result::ok);
    lines.take_while(|line| !line.is_empty()).collect()
}

/// Percent-encodes a path segment or a query value.
pub(crate) fn encode(text: &str) -> String {
    percent_encoding::utf8_percent_encode(text, percent_encoding::NON_ALPHANUMERIC).to_string()
}

impl Response {
    /// Asserts the status.
    #[track_caller]
    pub(crate) fn is(self, status: u16) -> Self {
        assert_eq!(self.status, status, "{}\n{}", self.url, self.text());
        self
    }

    /// Returns a header's value, or an empty string.
    pub(crate) fn header(&self, name: &str) -> &str {
        self.headers
            .get(name)
            .map_or("", |value| value.to_str().unwrap())
    }

    /// Returns the request's method and path. A very long path is shortened.
    pub(super) fn request_line(&self) -> String {
        let path = self.url.splitn(4, '/').nth(3).unwrap_or_default();
        match path.len() {
            ..=200 => format!("{} /{path}", self.method),
            length => format!("{} /{}... ({length} bytes)", self.method, &path[..60]),
        }
    }

    pub(crate) fn text(&self) -> String {
        String::from_utf8_lossy(&self.body).into_owned()
    }

    #[track_caller]
    pub(crate) fn json(&self) -> Value {
        match serde_json::from_slice(&self.body) {
            Ok(value) => value,
            Err(error) => panic!("{}: {error}\n{}", self.url, self.text()),
        }
    }

    /// Asserts that this is a problem document with this status and code, and returns its detail.
    #[track_caller]
    pub(crate) fn problem(self, status: u16, code: &str) -> String {
        let response = self.is(status);
        let problem = response.json();
        assert_eq!(response.header("content-type"), "application/problem+json");
        assert_eq!(problem["code"], code, "{}\n{problem:#}", response.url);
        assert_eq!(problem["status"], status);
        problem["detail"].as_str().unwrap().to_owned()
    }
}
