//! Tests that every list that grows with the registry is paginated.

use serde_json::{Value, json};

use crate::support::*;

/// Returns the items under `key` from all pages of `path`, and the number of pages.
fn pages(server: &Server, path: &str, key: &str) -> (Vec<Value>, usize) {
    let (mut items, mut count, mut offset) = (Vec::new(), 0, json!(0));
    while !offset.is_null() {
        let mut page = server.json(&format!("{path}&offset={offset}"));
        items.append(page[key].as_array_mut().unwrap());
        (count, offset) = (count + 1, page["nextOffset"].take());
    }
    (items, count)
}

#[test]
fn pages_add_up_to_the_whole_list() {
    let repo = Repo::new();
    repo.chart("lib", "1.0.0")
        .write("types/lib/type.yaml", "owner: a\n");
    for patch in 0..120 {
        let needed = if patch < 5 { "lib" } else { "absent" };
        repo.chart_with("app", &format!("1.0.{patch}"), &[(needed, "1.0.0")]);
    }
    repo.commit("Publish");
    let server = Server::start(&repo);
    let first = server.json("/api/v1/problems");
    assert_eq!(first["findings"].as_array().unwrap().len(), 100);
    assert_eq!([&first["total"], &first["nextOffset"]], [116, 100]);
    assert_eq!(server.json("/api/v1/problems?name=lib")["total"], 1);
    for (path, key, limit, total, count) in [
        ("/api/v1/problems", "findings", 58, 116, 2),
        ("/api/v1/types/app", "versions", 50, 120, 3),
        ("/api/v1/types/lib/1.0.0/dependents", "dependents", 2, 5, 3),
    ] {
        let whole = pages(&server, &format!("{path}?limit=1000"), key).0;
        assert_eq!(whole.len(), total);
        assert_eq!(
            pages(&server, &format!("{path}?limit={limit}"), key),
            (whole, count)
        );
        server
            .get(&format!("{path}?limit=10001"))
            .problem(400, "invalid-request");
    }
}
