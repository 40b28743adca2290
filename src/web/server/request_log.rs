//! The log's line for each request.

use std::time::Duration;

use actix_web::http::{Method, StatusCode};
use tracing::{Level, enabled};

use super::{access::Caller, oidc::Refusal, rounded_duration::RoundedDuration};
use crate::sys::log::{self, Field};

pub(super) struct LoggedRequest<'a> {
    pub(super) id: &'a str,
    pub(super) caller: &'a Caller,
    /// Why the request's token was not accepted.
    pub(super) refusal: Option<&'a Refusal>,
    pub(super) registry: Option<&'a str>,
    pub(super) method: &'a Method,
    /// The path below the registry's name.
    pub(super) path: &'a str,
    pub(super) status: StatusCode,
    pub(super) elapsed: Duration,
}

impl LoggedRequest<'_> {
    pub(super) fn write(&self) {
        let login = self.caller.login();
        let has_token = login.is_some() || self.refusal.is_some();
        let (level, is_enabled) = if self.status == StatusCode::INTERNAL_SERVER_ERROR {
            (Level::ERROR, enabled!(Level::ERROR))
        } else if has_token || self.status == StatusCode::UNAUTHORIZED {
            (Level::INFO, enabled!(Level::INFO))
        } else {
            (Level::DEBUG, enabled!(Level::DEBUG))
        };
        if !is_enabled {
            return;
        }
        let refused = self.refusal.map(Refusal::to_string);
        let subject = login.and_then(|login| login.subject.as_deref());
        let fields = [
            ("id", Field::Text(Some(self.id))),
            ("token", Field::Text(login.map(|login| &*login.label))),
            ("subject", Field::Text(subject)),
            ("registry", Field::Text(self.registry)),
            ("method", Field::Text(Some(self.method.as_str()))),
            ("path", Field::Text(Some(self.path))),
            ("status", Field::Number(self.status.as_u16())),
            ("took", Field::Word(&RoundedDuration(self.elapsed))),
            ("refused", Field::Text(refused.as_deref())),
        ];
        log::write_line(level, "request", &fields);
    }
}
