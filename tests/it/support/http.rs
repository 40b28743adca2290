//! Plain HTTP requests: no proxy, no redirects, and any status is an answer.

use std::io::BufRead;

use serde_json::Value;
use ureq::{
    Agent,
    http::{HeaderMap, Request},
};

use super::PATIENCE;

pub(crate) struct Response {
    pub(crate) status: u16,
    pub(crate) headers: HeaderMap,
    pub(crate) body: Vec<u8>,
    url: String,
}

pub(crate) fn request(method: &str, url: &str, headers: &[(&str, &str)], body: &[u8]) -> Response {
    let config = Agent::config_builder()
        .proxy(None)
        .max_redirects(0)
        .http_status_as_error(false)
        .timeout_global(Some(PATIENCE));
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
        url: url.to_owned(),
    }
}

/// For a server of the tests' own: the request line and the headers that a client sent.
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

    /// A header's value, or nothing.
    pub(crate) fn header(&self, name: &str) -> &str {
        self.headers
            .get(name)
            .map_or("", |value| value.to_str().unwrap())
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

    /// Asserts that this is a problem document with that status and code, and gives its detail.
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
