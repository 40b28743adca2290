//! Repeats a request after a failure that is likely to pass.

use std::{collections::HashMap, io::ErrorKind, thread, time::Duration};

use jiff::{Timestamp, fmt::rfc2822::DateTimeParser};
use parking_lot::Mutex;
use ureq::{Timeout, http::Response};
use url::{Origin, Url};

const MAX_RETRIES: u32 = 5;
/// The wait before the first retry, unless the host asks for another. It doubles each time.
const FIRST_WAIT: Duration = Duration::from_millis(250);
/// A host that asks for a longer wait is not retried.
pub(super) const MAX_WAIT: Duration = Duration::from_secs(60);
/// After this many requests in a row have used all their retries, a host gets no more retries until
/// it answers properly. Otherwise an outage would cost several seconds for each chart.
const MAX_EXHAUSTED: u32 = 3;

type Outcome<B> = Result<Response<B>, ureq::Error>;

/// For each host, the number of requests in a row that failed every time.
#[derive(Default)]
pub(super) struct Retries(Mutex<HashMap<Origin, u32>>);

impl Retries {
    /// Calls `send` until its outcome is not worth retrying, and returns that outcome.
    pub(super) fn run<B>(&self, url: &Url, send: impl Fn() -> Outcome<B>) -> Outcome<B> {
        let mut retries = 0;
        loop {
            let outcome = send();
            let Some(wait) = wait_after(&outcome, retries) else {
                self.0.lock().remove(&url.origin());
                return outcome;
            };
            let mut hosts = self.0.lock();
            let exhausted = hosts.entry(url.origin()).or_default();
            if retries == MAX_RETRIES || wait > MAX_WAIT || *exhausted >= MAX_EXHAUSTED {
                *exhausted = exhausted.saturating_add(1);
                return outcome;
            }
            drop(hosts);
            thread::sleep(wait);
            retries += 1;
        }
    }
}

/// Returns how long to wait before trying again, or `None` if that would not help.
fn wait_after<B>(outcome: &Outcome<B>, retries: u32) -> Option<Duration> {
    let backoff = FIRST_WAIT * (1 << retries);
    match outcome {
        Ok(response) => is_transient_status(response.status().as_u16())
            .then(|| asked_wait(response).unwrap_or(backoff)),
        // A retired host often drops packets, so a timeout is only retried once.
        Err(ureq::Error::Timeout(Timeout::Connect)) => (retries == 0).then_some(backoff),
        Err(ureq::Error::Io(error)) => matches!(
            error.kind(),
            ErrorKind::ConnectionReset
                | ErrorKind::ConnectionAborted
                | ErrorKind::BrokenPipe
                | ErrorKind::UnexpectedEof
        )
        .then_some(backoff),
        Err(_) => None,
    }
}

pub(super) fn is_transient_status(status: u16) -> bool {
    matches!(status, 408 | 429 | 500 | 502..=504)
}

/// Reads `Retry-After`, which is a number of seconds or a date.
pub(super) fn asked_wait<B>(response: &Response<B>) -> Option<Duration> {
    let text = response.headers().get("Retry-After")?.to_str().ok()?;
    let seconds = text.parse().ok().or_else(|| {
        let time = DateTimeParser::new().parse_timestamp(text).ok()?;
        u64::try_from(time.as_second() - Timestamp::now().as_second()).ok()
    });
    seconds.map(Duration::from_secs)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_wait_is_what_the_host_asks_for_or_else_doubles() {
        let wait = |status: u16, header: &str, retries| {
            let response = Response::builder()
                .status(status)
                .header("Retry-After", header);
            wait_after(&Ok(response.body(()).unwrap()), retries)
        };
        assert_eq!(wait(429, "7", 0), Some(Duration::from_secs(7)));
        assert_eq!(wait(503, "soon", 0), Some(FIRST_WAIT));
        assert_eq!(
            wait(502, "Wed, 21 Oct 2015 07:28:00 GMT", 2),
            Some(FIRST_WAIT * 4)
        );
        assert!(wait(503, "Tue, 31 Dec 2999 00:00:00 GMT", 0) > Some(MAX_WAIT));
        assert_eq!(wait(404, "7", 0), None);
    }
}
