//! Tests `check --online` against a mock container registry.

use std::{
    io::{BufRead, BufReader, Write},
    net::TcpListener,
    thread,
};

use super::*;
use crate::rules::assert_rule_pair;

/// Starts a container registry that gives a token to anybody and has `app:1`. Other repositories
/// are private. Returns its address.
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
fn a_missing_image_is_reported_only_with_online() {
    let snapshot = Snapshot::new("quality/image_missing");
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
    assert_eq!(check(&repo, &[]), json!([]));
    let missing = check(&repo, &["--online"]);
    assert_eq!(column(&missing, "rule"), ["image-missing"; 2]);
    assert_eq!(column(&missing, "level"), ["error", "warning"]);
    assert_eq!(column(&missing, "line"), ["3", "4"]);

    let existing = values
        .replace("app:2", "app:1")
        .replace("private:1", "app:1");
    repo.write("types/app/1.0.0/values.yaml", existing);
    assert_rule_pair(
        "image-missing",
        &snapshot,
        [missing, check(&repo, &["--online"])],
    );
}
