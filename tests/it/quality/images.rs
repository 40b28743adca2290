//! `--online`, against a container registry on this machine.

use std::{
    io::{BufRead, BufReader, Write},
    net::TcpListener,
    thread,
};

use super::*;

/// A container registry that gives tokens to anybody, and has `app:1`. Other repositories are private.
fn container_registry() -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let host = listener.local_addr().unwrap().to_string();
    let challenge = format!(
        "401 Unauthorized\r\nWWW-Authenticate: Bearer realm=\"http://{host}/token\",service=\"mock\""
    );
    thread::spawn(move || {
        for mut client in listener.incoming().flatten() {
            let lines = BufReader::new(&client).lines().map_while(Result::ok);
            let head: String = lines.take_while(|line| !line.is_empty()).collect();
            let (status, body) = match head.split(' ').take(2).collect::<Vec<_>>()[..] {
                ["GET", "/token?service=mock&scope=repository%3Aapp%3Apull"] => {
                    ("200 OK", r#"{"token": "abc"}"#)
                }
                _ if !head.contains("Bearer abc") => (challenge.as_str(), ""),
                ["HEAD", "/v2/app/manifests/no-head"] => ("405 Method Not Allowed", ""),
                [_, "/v2/app/manifests/1" | "/v2/app/manifests/no-head"] => ("200 OK", ""),
                _ => ("404 Not Found", ""),
            };
            let length = body.len();
            drop(write!(
                client,
                "HTTP/1.1 {status}\r\nConnection: close\r\nContent-Length: {length}\r\n\r\n{body}"
            ));
        }
    });
    host
}

#[test]
fn image_missing() {
    let host = container_registry();
    let values = format!(
        "image: {{registry: '{host}', repository: app, tag: ''}}
a: {{image: '{host}/app:no-head'}}
b: {{image: '{host}/app:2'}}
c: {{image: '{host}/private:1'}}"
    );
    let repo = registry(&[
        HELM,
        ("Chart.yaml", "appVersion: '1'"),
        ANY_VALUES,
        ("values.yaml", &values),
    ]);
    assert_eq!(check(&repo, &[]), [""; 0]);
    let rule = "image-missing";
    let expected = [
        format!("error {rule} values.yaml:3 the image {host}/app:2 does not exist"),
        format!(
            "warning {rule} values.yaml:4 the image {host}/private:1 couldn't be checked: it is private, or its repository does not exist"
        ),
    ];
    assert_eq!(check(&repo, &["--online"]), expected);
}
