//! Runs a reverse proxy that puts a server under a path prefix.

use std::{
    io::{self, BufReader, Write},
    net::{TcpListener, TcpStream},
    thread,
};

use super::{Server, read_head};

/// Serves `server` under `prefix`, such as `/a/b`, until the tests end. Returns the prefixed URL.
pub(crate) fn proxy(server: &Server, prefix: &'static str) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}{prefix}", listener.local_addr().unwrap());
    let upstream = server.url.trim_start_matches("http://").to_owned();
    thread::spawn(move || {
        for client in listener.incoming().flatten() {
            let upstream = upstream.clone();
            thread::spawn(move || forward(&client, &upstream, prefix));
        }
    });
    url
}

/// Forwards one request that has no body.
fn forward(mut client: &TcpStream, upstream: &str, prefix: &str) -> io::Result<()> {
    let mut head = read_head(BufReader::new(client));
    let Some((method, rest)) = head
        .first()
        .and_then(|line| line.split_once(&format!(" {prefix}/")))
    else {
        return client.write_all(
            b"HTTP/1.1 404 Not Found\r\nConnection: close\r\nContent-Length: 0\r\n\r\n",
        );
    };
    head[0] = format!("{method} /{rest}\r\nConnection: close");
    let mut upstream = TcpStream::connect(upstream)?;
    upstream.write_all(format!("{}\r\n\r\n", head.join("\r\n")).as_bytes())?;
    io::copy(&mut upstream, &mut client).map(drop)
}
