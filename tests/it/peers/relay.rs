//! A stand-in for a peer's address, which can be down, hang, or change what the peer sends.

use std::{
    io::{BufReader, Write},
    net::{TcpListener, TcpStream},
    sync::{Arc, Mutex},
    thread,
};

use crate::support::*;

const SIGNATURE: &str = "x-charthouse-peer";

type Change = Arc<dyn Fn(&str, Vec<u8>) -> Vec<u8> + Send + Sync>;

#[derive(Clone)]
pub(super) enum Behavior {
    Status(u16),
    Hang,
    /// Forwards to a URL. The function gets the path and the body, and returns the body to send.
    Forward(String, Change),
}

pub(super) struct Relay {
    pub(super) url: String,
    behavior: Arc<Mutex<Behavior>>,
    /// The request lines and headers that have arrived.
    pub(super) received: Arc<Mutex<String>>,
}

impl Relay {
    pub(super) fn new(behavior: Behavior) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let relay = Self {
            url: format!("http://{}", listener.local_addr().unwrap()),
            behavior: Arc::new(Mutex::new(behavior)),
            received: Arc::default(),
        };
        let (behavior, received) = (relay.behavior.clone(), relay.received.clone());
        thread::spawn(move || {
            for client in listener.incoming().flatten() {
                let (behavior, received) = (behavior.lock().unwrap().clone(), received.clone());
                thread::spawn(move || answer(client, behavior, &received));
            }
        });
        relay
    }

    pub(super) fn down() -> Self {
        Self::new(Behavior::Status(502))
    }

    pub(super) fn changing(
        server: &Server,
        change: impl Fn(&str, Vec<u8>) -> Vec<u8> + Send + Sync + 'static,
    ) -> Self {
        Self::new(Behavior::Forward(server.url.clone(), Arc::new(change)))
    }

    pub(super) fn forward_to(&self, server: &Server) {
        let unchanged: Change = Arc::new(|_, body| body);
        *self.behavior.lock().unwrap() = Behavior::Forward(server.url.clone(), unchanged);
    }
}

fn answer(mut client: TcpStream, behavior: Behavior, received: &Mutex<String>) {
    let head = read_head(BufReader::new(&client));
    *received.lock().unwrap() += &head.join("\n");
    let Some(path) = head.first().and_then(|line| line.split(' ').nth(1)) else {
        return;
    };
    let (status, signature, body) = match behavior {
        Behavior::Status(status) => (status, String::new(), Vec::new()),
        // This returns when the client gives up.
        Behavior::Hang => return drop(read_head(BufReader::new(&client))),
        Behavior::Forward(url, change) => {
            let headers = head.iter().filter_map(|line| line.split_once(": "));
            let headers = Vec::from_iter(headers.filter(|(name, _)| *name == SIGNATURE));
            let response = request("GET", &format!("{url}{path}"), &headers, &[]);
            let signature = response.header(SIGNATURE).to_owned();
            (response.status, signature, change(path, response.body))
        }
    };
    let head = format!(
        "HTTP/1.1 {status} Relayed\r\nconnection: close\r\n{SIGNATURE}: {signature}\r\ncontent-length: {}\r\n\r\n",
        body.len()
    );
    drop(client.write_all(&[head.as_bytes(), &body].concat()));
}
