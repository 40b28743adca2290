//! An OIDC issuer on loopback, which can rotate its keys, fail, hang and redirect.

use std::{
    io::{BufReader, Write},
    net::TcpListener,
    sync::Arc,
    thread,
};

use parking_lot::Mutex;
use serde_json::{Value, json};

use crate::support::{IssuerKey, read_head};

#[derive(Clone, Default)]
pub(super) enum Behaviour {
    #[default]
    Answer,
    Fail,
    Hang,
    RedirectTo(String),
    /// The discovery document gives this URL for the keys.
    KeysAt(String),
}

#[derive(Default)]
struct State {
    keys: Vec<Value>,
    behaviour: Behaviour,
    requests: Vec<String>,
}

pub(super) struct MockIssuer {
    pub(super) url: String,
    state: Arc<Mutex<State>>,
}

impl MockIssuer {
    pub(super) fn start(keys: &[&IssuerKey]) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let (state, own) = (Arc::<Mutex<State>>::default(), url.clone());
        let issuer = Self {
            url,
            state: state.clone(),
        };
        issuer.publish(keys);
        thread::spawn(move || {
            let mut unanswered = Vec::new();
            for mut client in listener.incoming().flatten() {
                let head = read_head(BufReader::new(&client)).join("\n");
                let mut state = state.lock();
                let discovery = |keys: &str| json!({"issuer": own, "jwks_uri": keys});
                let (status, body) = match &state.behaviour {
                    Behaviour::Hang => {
                        unanswered.push(client);
                        state.requests.push(head);
                        continue;
                    }
                    Behaviour::Fail => ("503 Unavailable".into(), json!({})),
                    Behaviour::RedirectTo(url) => {
                        (format!("302 Found\r\nLocation: {url}"), json!({}))
                    }
                    _ if head.starts_with("GET /keys ") => {
                        ("200 OK".into(), json!({"keys": state.keys}))
                    }
                    Behaviour::KeysAt(url) => ("200 OK".into(), discovery(url)),
                    Behaviour::Answer => ("200 OK".into(), discovery(&format!("{own}/keys"))),
                };
                state.requests.push(head);
                let body = body.to_string();
                let headers = format!("Content-Length: {}\r\nConnection: close", body.len());
                drop(write!(
                    client,
                    "HTTP/1.1 {status}\r\n{headers}\r\n\r\n{body}"
                ));
            }
        });
        issuer
    }

    pub(super) fn publish(&self, keys: &[&IssuerKey]) {
        self.state.lock().keys = keys.iter().map(|key| key.public()).collect();
    }

    pub(super) fn behave(&self, behaviour: Behaviour) {
        self.state.lock().behaviour = behaviour;
    }

    /// Returns the request line and the headers of each request so far.
    pub(super) fn requests(&self) -> Vec<String> {
        self.state.lock().requests.clone()
    }
}
