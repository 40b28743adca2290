//! The syntax of parameter paths, which models and diffs share.

use serde_json::Value;

/// Returns the path of `key` in the map at `parent`. An ambiguous key is quoted. A numeric key is
/// written like any other key, as in `ports.80`.
pub fn child_path(parent: &str, key: &str) -> String {
    let separator = if parent.is_empty() { "" } else { "." };
    let needs_quotes = |c: char| ".[]\"*".contains(c) || c.is_whitespace() || c.is_control();
    match key.is_empty() || key.contains(needs_quotes) {
        true => format!("{parent}{separator}{}", Value::from(key)),
        false => format!("{parent}{separator}{key}"),
    }
}

/// Splits a path into its keys, and unquotes them. The items of a list, written `[]`, become `*`.
pub fn path_keys(mut path: &str) -> Vec<String> {
    let mut keys = Vec::new();
    while !path.is_empty() {
        let mut quoted = serde_json::Deserializer::from_str(path).into_iter::<String>();
        let (key, length) = match quoted.next() {
            Some(Ok(key)) => (key, quoted.byte_offset()),
            _ if path.starts_with("[]") => ("*".to_owned(), 2),
            _ => {
                let mut ends = path.match_indices(['.', '[']).map(|(end, _)| end);
                let end = ends.find(|end| *end > 0).unwrap_or(path.len());
                (path[..end].to_owned(), end)
            }
        };
        keys.push(key);
        path = &path[length..];
        path = path.strip_prefix('.').unwrap_or(path);
    }
    keys
}

#[cfg(test)]
mod tests {
    use super::{child_path, path_keys};

    #[test]
    fn a_path_splits_into_the_keys_that_it_was_built_from() {
        let keys = ["config", "grafana.ini", "", "a \"b\"[]", "80", "é"];
        let path = (keys.iter()).fold(String::new(), |path, key| child_path(&path, key));
        assert_eq!(path_keys(&path), keys);
        assert_eq!(
            path_keys("hosts[][].*.name"),
            ["hosts", "*", "*", "*", "name"]
        );
        assert_eq!(path_keys(""), [""; 0]);
    }
}
