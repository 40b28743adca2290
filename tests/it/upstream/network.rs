//! Tests retries and proxies.

use std::sync::{
    Arc,
    atomic::{AtomicUsize, Ordering},
};

use parking_lot::Mutex;

use super::{
    registries::{registry, repository, skip_reason, vendor_db},
    *,
};

/// Starts a mock that gives `failure` to the first `count` requests, and counts all requests.
fn failing(count: usize, failure: &'static str) -> (String, Arc<AtomicUsize>) {
    let requests = Arc::new(AtomicUsize::new(0));
    let counter = requests.clone();
    let host = mock(move |path, _| match path {
        _ if counter.fetch_add(1, Ordering::Relaxed) < count => status(failure),
        _ if path.starts_with("/v2/") => registry(&["1.0.0"], path),
        _ if path.starts_with("/token") => ok(r#"{"token": "abc"}"#),
        _ => repository(path),
    });
    (host, requests)
}

fn vendor(url: &str) -> Run {
    vendor_db("^1", url, temp_dir().path(), |command| command)
}

#[test]
fn a_passing_failure_is_retried() {
    for failure in [
        "429 Slow down\r\nRetry-After: 1",
        "503 Busy\r\nRetry-After: 0",
        "502 Bad gateway",
        // The connection closes in the middle of the body.
        "200 OK\r\nContent-Length: 5000\r\n\r\nentries:",
    ] {
        vendor(&format!("http://{}", failing(1, failure).0)).exits(0);
        vendor(&format!("oci://{}/org", failing(1, failure).0)).exits(0);
    }
}

#[test]
fn retries_are_bounded_and_the_message_names_the_cause() {
    let snapshot = Snapshot::new("upstream/retries");
    for (failure, expected_requests) in [
        ("503 Busy\r\nRetry-After: 0", 6),
        ("429 Slow down\r\nRetry-After: 3600", 1),
        ("404 Not Found", 1),
    ] {
        let (host, requests) = failing(usize::MAX, failure);
        snapshot.value("reason", skip_reason(vendor(&format!("http://{host}"))));
        assert_eq!(
            requests.load(Ordering::Relaxed),
            expected_requests,
            "{failure}"
        );
    }
    let behind_token_host = |failures| {
        let (token_host, _) = failing(failures, "429 Slow down\r\nRetry-After: 0");
        let host = mock(move |path, head| match head.contains("Bearer abc") {
            true => registry(&["1.0.0"], path),
            false => status(&format!(
                "401 No\r\nWWW-Authenticate: Bearer realm=\"http://{token_host}/token\""
            )),
        });
        vendor(&format!("oci://{host}/org"))
    };
    behind_token_host(2).exits(0);
    snapshot.value("token host", skip_reason(behind_token_host(usize::MAX)));
}

#[test]
fn a_host_that_stays_down_is_not_retried_for_every_chart() {
    const VERSIONS: usize = 100;
    let (host, requests) = failing(usize::MAX, "503 Busy\r\nRetry-After: 0");
    let entry = |minor| json!({"version": format!("1.{minor}.0"), "urls": [format!("http://{host}/{minor}.tgz")]});
    let index = json!({"entries": {"db": (0..VERSIONS).map(entry).collect::<Vec<_>>()}});
    let url = format!("http://{}", mock(move |_, _| ok(index.to_string())));
    run(&Repo::new(), &["import", &url]).exits(1);
    assert!(requests.load(Ordering::Relaxed) < 3 * VERSIONS);
}

/// The expected requests are those of Helm. `0.0.0.0` reaches the mock without being a loopback
/// address, so no name has to be resolved.
#[test]
#[cfg(target_os = "linux")]
fn downloads_and_queries_choose_a_proxy_as_helm_does() {
    let seen = Arc::new(Mutex::new(Vec::new()));
    let recorder = |name: &'static str| {
        let seen = seen.clone();
        mock(move |path, head| {
            let method = head.split(' ').next().unwrap_or_default();
            let login = if head.contains("Basic dXNlcjpzM2NyZXQ=") {
                " with login"
            } else {
                ""
            };
            seen.lock().push(format!("{name} {method}{login}"));
            match path.split_once("/moved") {
                Some((origin, _)) => status(&format!(
                    "302 Found\r\nLocation: {}/",
                    origin.replace("0.0.0.0", "127.0.0.1")
                )),
                None => status("404 Not Found"),
            }
        })
    };
    let (local, proxy) = (recorder("direct"), recorder("proxy"));
    let remote = local.replace("127.0.0.1", "0.0.0.0");
    let (plain, tls) = (format!("http://{remote}"), format!("https://{remote}"));
    let (with_login, socks) = (
        format!("http://user:s3cret@{proxy}"),
        format!("socks5://{proxy}"),
    );
    let cases: [(&str, &[(&str, &str)], _); 8] = [
        (
            &format!("http://{local}"),
            &[("HTTP_PROXY", &proxy), ("HTTPS_PROXY", &proxy)],
            "direct GET",
        ),
        (&plain, &[("HTTPS_PROXY", &proxy)], "direct GET"),
        (&plain, &[("ALL_PROXY", &proxy)], "direct GET"),
        (
            &plain,
            &[("HTTP_PROXY", &proxy), ("NO_PROXY", "a, 0.0.0.0/8")],
            "direct GET",
        ),
        (&plain, &[("HTTP_PROXY", &proxy)], "proxy GET"),
        (
            &plain,
            &[("http_proxy", &with_login), ("ALL_PROXY", &socks)],
            "proxy GET with login",
        ),
        (&tls, &[("HTTPS_PROXY", &proxy)], "proxy CONNECT"),
        (
            &tls,
            &[("https_proxy", &with_login)],
            "proxy CONNECT with login",
        ),
    ];
    let (repo, helms) = (Repo::new(), helms());
    for (url, variables, expected) in cases {
        let mut commands = vec![
            (PROGRAM, vec!["import", url, "-r", repo.arg()]),
            (PROGRAM, vec!["resolve", "db", "-r", url]),
        ];
        commands.extend(
            helms
                .iter()
                .map(|helm| (arg(&helm.program), vec!["pull", "db", "--repo", url])),
        );
        for (program, args) in commands {
            let home = temp_dir();
            let run = Run::of(
                isolated(program, home.path())
                    .args(args)
                    .envs(variables.iter().copied()),
            );
            let requests = std::mem::take(&mut *seen.lock());
            assert_eq!(
                requests.first().map(String::as_str),
                Some(expected),
                "{variables:?} {run:?}"
            );
            assert!(!run.stderr.contains("s3cret"), "{run:?}");
        }
    }

    let moved = format!("{plain}/moved");
    charthouse_with(&["resolve", "db", "-r", &moved], |command| {
        command.env("HTTP_PROXY", &proxy)
    })
    .exits(2);
    assert_eq!(seen.lock()[..2], ["proxy GET", "direct GET"]);

    let snapshot = Snapshot::new("upstream/proxy_errors");
    for address in [with_login, format!("ftp://user:s3cret@{proxy}")] {
        let run = vendor_db("^1", &tls, temp_dir().path(), |command| {
            command.env("HTTPS_PROXY", address)
        });
        snapshot.value("reason", skip_reason(run).replace(&remote, "[HOST]"));
    }
}
