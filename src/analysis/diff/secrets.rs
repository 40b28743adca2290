//! Keeps a user's passwords out of a report, which often ends up in a log.

use std::{collections::BTreeSet, sync::LazyLock};

use aho_corasick::{AhoCorasick, AhoCorasickKind, MatchKind};
use base64::{Engine, engine::general_purpose::STANDARD_NO_PAD};
use regex::Regex;
use serde_json::Value;

pub(super) const HIDDEN: &str = "(not shown)";

/// A shorter text would be found in unrelated words.
const MIN_BYTES: usize = 4;
/// No message quotes more of a value than this before it cuts the rest off.
const MAX_QUOTED_BYTES: usize = 1024;

/// The parts of a user's values whose keys say that they are secret, as templates may print them.
pub(super) struct Secrets {
    texts: BTreeSet<String>,
    /// It is `None` if there are too many texts to search for, and then all text is hidden.
    finder: Option<AhoCorasick>,
}

impl Secrets {
    pub(super) fn in_values(values: &Value) -> Self {
        let mut found = BTreeSet::new();
        collect(values, false, &mut found);
        found.retain(|secret| {
            secret.len() >= MIN_BYTES
                && !["true", "false", "null"].contains(&&*secret.to_lowercase())
        });
        let mut texts = BTreeSet::from_iter(found.iter().flat_map(|secret| encodings(secret)));
        texts.retain(|text| text.len() >= MIN_BYTES);
        let finder = AhoCorasick::builder()
            .match_kind(MatchKind::LeftmostLongest)
            // The quicker kinds take longer to build, and more memory.
            .kind(Some(AhoCorasickKind::NoncontiguousNFA))
            .build(&texts)
            .ok();
        Self { texts, finder }
    }

    pub(super) fn hide_in_text(&self, text: &mut String) {
        let Some(finder) = &self.finder else {
            return *text = HIDDEN.to_owned();
        };
        let mut hidden = String::new();
        for part in text.split_inclusive('…') {
            match part
                .strip_suffix('…')
                .and_then(|cut| self.before_secret(cut))
            {
                Some(start) => hidden.extend([start, HIDDEN]),
                None => hidden.push_str(part),
            }
        }
        text.clear();
        finder.replace_all_with(&hidden, text, |_, _, text| {
            text.push_str(HIDDEN);
            true
        });
    }

    /// If `text` ends with the start of a secret, returns what comes before that.
    fn before_secret<'a>(&self, text: &'a str) -> Option<&'a str> {
        let starts =
            text.len().saturating_sub(MAX_QUOTED_BYTES)..=text.len().checked_sub(MIN_BYTES)?;
        let mut splits = starts.filter_map(|start| text.split_at_checked(start));
        let starts_secret = |end: &str| {
            (self.texts.range(end.to_owned()..).next()).is_some_and(|next| next.starts_with(end))
        };
        splits.find_map(|(before, end)| starts_secret(end).then_some(before))
    }

    pub(super) fn hide_in(&self, value: &mut Value) {
        match value {
            Value::String(text) => self.hide_in_text(text),
            Value::Number(number) if self.texts.contains(&number.to_string()) => {
                *value = HIDDEN.into();
            }
            Value::Array(items) => items.iter_mut().for_each(|item| self.hide_in(item)),
            Value::Object(keys) => keys.values_mut().for_each(|inner| self.hide_in(inner)),
            _ => {}
        }
    }
}

fn is_secret_name(name: &str) -> bool {
    let name = name.to_lowercase().replace(['_', '-'], "");
    let words = [
        "password",
        "passwd",
        "passphrase",
        "secret",
        "token",
        "credential",
        "apikey",
        "accesskey",
        "privatekey",
        "requirepass",
        "masterauth",
    ];
    let names_an_object =
        name.starts_with("existing") || name.ends_with("name") || name.ends_with("ref");
    words.iter().any(|word| name.contains(word)) && !names_an_object
}

/// Returns whether `value` is the name of a key in a Secret, as in `secretKey: password`.
fn names_a_key(name: &str, value: &str) -> bool {
    let name = name.to_lowercase();
    // `secretKey` is also what many programs call their secret.
    let names_one = name.ends_with("passwordkey")
        || (name.ends_with("secretkey") && ["password", "secret", "token"].contains(&value));
    names_one
        && is_secret_name(value)
        && (value.bytes()).all(|byte| byte.is_ascii_lowercase() || b"-_".contains(&byte))
}

/// `is_secret` tells whether `value` is anywhere inside a secret key.
fn collect(value: &Value, is_secret: bool, found: &mut BTreeSet<String>) {
    match value {
        Value::String(text) if is_secret => {
            found.extend(text.lines().map(|line| line.trim().to_owned()));
        }
        Value::String(text) => collect_in_text(text, found),
        Value::Array(items) => {
            // In a list of arguments, a flag's value may be the next item.
            let mut follows_secret_flag = false;
            for item in items {
                let flag = item.as_str().filter(|text| text.starts_with("--"));
                collect(
                    item,
                    is_secret || (follows_secret_flag && flag.is_none()),
                    found,
                );
                follows_secret_flag =
                    flag.is_some_and(|flag| !flag.contains(['=', ' ']) && is_secret_name(flag));
            }
        }
        Value::Object(keys) => {
            let is_secret_variable = value["name"].as_str().is_some_and(is_secret_name);
            for (key, inner) in keys.iter().filter(|(key, _)| *key != "name") {
                let has_secret_key = is_secret_name(key) || (is_secret_variable && key == "value");
                if inner.as_str().is_some_and(|text| names_a_key(key, text)) {
                    continue;
                }
                // A number deeper inside is a port or a file mode.
                let items = inner
                    .as_array()
                    .map_or(std::slice::from_ref(inner), Vec::as_slice);
                for number in items
                    .iter()
                    .filter(|item| has_secret_key && item.is_number())
                {
                    found.insert(number.to_string());
                    // Go prints a large float with an exponent, which is no secret.
                    let large = number.as_f64().filter(|number| *number >= 1e6);
                    found.extend(large.and_then(|large| {
                        format!("{large:e}").split('e').next().map(str::to_owned)
                    }));
                }
                collect(inner, is_secret || has_secret_key, found);
            }
        }
        _ => {}
    }
}

/// Finds the secrets in a configuration file, an argument or a URL that is given as text.
fn collect_in_text(text: &str, found: &mut BTreeSet<String>) {
    static KEY: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"([A-Za-z0-9_.-]+)["']?\]?[ \t]*(?:=>|[:=])[ \t]*"#)
            .expect("the pattern is valid")
    });
    static URL_PASSWORD: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"://[^/:@ \t]*:([^/ \t]+)@").expect("the pattern is valid"));
    // A directive or a flag, with only spaces before its value.
    static SPACED: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"(?:^|--)([A-Za-z0-9_.-]+)[ \t]+("[^"]*"|'[^']*'|[^ \t:=-][^ \t]*)"#)
            .expect("the pattern is valid")
    });
    // The indentation of a secret key whose value is on the next lines.
    let mut block = None;
    // Whether the last `name` was that of a secret variable.
    let mut is_secret_variable = false;
    // The `value` that a list item starts with, if its `name` is still to come.
    let mut early_value = None;
    for line in text.lines().filter(|line| !line.trim().is_empty()) {
        let (content, indent) = (line.trim(), line.len() - line.trim_start().len());
        let item = content.strip_prefix("- ");
        block = block.filter(|outer| indent + usize::from(item.is_some()) > *outer);
        if block.is_some() {
            found.insert(item.unwrap_or(content).to_owned());
            continue;
        }
        if let Some(item) = item {
            early_value =
                (item.strip_prefix("value: ")).map(|value| value.trim_matches(['"', '\'']));
        }
        found.extend((URL_PASSWORD.captures_iter(line)).map(|url| url[1].to_owned()));
        let spaced = SPACED
            .captures_iter(content)
            .filter(|pair| is_secret_name(&pair[1]));
        found.extend(spaced.map(|pair| pair[2].trim_matches(['"', '\'']).to_owned()));
        let mut end_of_last = 0;
        for key in KEY.captures_iter(line) {
            let (name, start) = (&key[1], key.get_match().end());
            let rest = line[start..].trim_end();
            if name == "name" {
                is_secret_variable =
                    is_secret_name(rest.split([',', ' ']).next().unwrap_or_default());
                found.extend(
                    early_value
                        .filter(|_| is_secret_variable)
                        .map(str::to_owned),
                );
            }
            let is_secret = is_secret_name(name) || (is_secret_variable && name == "value");
            if start < end_of_last || !is_secret {
                continue;
            }
            let is_yaml = key[0].ends_with(": ");
            // Otherwise it is one of several flags or parameters.
            let takes_line = content.starts_with(name) && !name.starts_with('-');
            let secret = match rest.chars().next() {
                None | Some('|' | '>') => {
                    block = Some(indent + 2 * usize::from(item.is_some()));
                    continue;
                }
                Some(quote @ ('"' | '\'')) => until_closing(quote, &rest[1..]),
                _ if is_yaml => rest.split(" #").next().unwrap_or_default().trim_end(),
                _ if takes_line => rest,
                _ => rest.split([' ', '&', ';']).next().unwrap_or_default(),
            };
            end_of_last = start + secret.len();
            found.extend((!names_a_key(name, secret)).then(|| secret.to_owned()));
        }
    }
}

fn until_closing(quote: char, text: &str) -> &str {
    let mut quotes = text.match_indices(quote);
    let closing = quotes.find(|(at, _)| !text[..*at].ends_with('\\'));
    closing.map_or(text, |(at, _)| &text[..at])
}

/// Returns `secret` as it is, quoted for JSON or YAML, escaped for a URL, and in Base64.
fn encodings(secret: &str) -> Vec<String> {
    let quoted = Value::from(secret).to_string();
    let escaped = &quoted[1..quoted.len() - 1];
    let mut texts = vec![
        secret.to_owned(),
        escaped.to_owned(),
        (escaped.replace('&', r"\u0026").replace('<', r"\u003c")).replace('>', r"\u003e"),
        secret.replace('\'', "''"),
        form_urlencoded::byte_serialize(secret.as_bytes()).collect(),
        STANDARD_NO_PAD.encode(secret),
    ];
    // In a longer text, it may start at any of the three bytes that Base64 encodes together.
    for skipped in 0..3 {
        let (groups, _) = secret.as_bytes()[skipped..].as_chunks::<3>();
        texts.push(STANDARD_NO_PAD.encode(groups.as_flattened()));
    }
    texts
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn hidden(values: &Value, text: &str) -> String {
        let mut text = text.to_owned();
        Secrets::in_values(values).hide_in_text(&mut text);
        text.replace(HIDDEN, "*")
    }

    #[test]
    fn the_argument_after_a_secret_flag_is_hidden() {
        let values = json!({"args": ["--password", "abcd", "--no-token", "--name", "open"]});
        assert_eq!(hidden(&values, "abcd --name open"), "* --name open");
    }

    #[test]
    fn a_secret_is_hidden_however_a_template_prints_it() {
        let values = json!({"password": "it's \"a\"&b", "pin": {"tokens": [4839201]}});
        for (text, expected) in [
            ("--a=it's \"a\"&b", "--a=*"),
            (r#"{"a":"it's \"a\"\u0026b"}"#, r#"{"a":"*"}"#),
            (r#"a: 'it''s "a"&b'"#, "a: '*'"),
            ("?a=it%27s+%22a%22%26b", "?a=*"),
            ("aXQncyAiYSImYg==", "*=="),
            // This is `u:` and the password.
            ("dTppdCdzICJhIiZi", "dTpp*"),
            ("is \"it's \"…, and this…", "is \"*, and this…"),
            ("4839201 or 4.839201e+06", "* or *e+06"),
        ] {
            assert_eq!(hidden(&values, text), expected);
        }
    }

    #[test]
    fn a_secret_inside_a_text_is_hidden() {
        for (text, expected) in [
            (
                "id: open\nclientSecret: two words",
                "id: open\nclientSecret: *",
            ),
            (
                r#"{"api_key": "a\"bcd", "id": "open"}"#,
                r#"{"api_key": "*", "id": "open"}"#,
            ),
            (
                "--db-password=abcd --user=open",
                "--db-password=* --user=open",
            ),
            ("[db]\npassword = abcd", "[db]\npassword = *"),
            (
                "https://me:abcd@host/?token=efgh&a=open",
                "https://me:*@host/?token=*&a=open",
            ),
            (
                "privateKey: |\n  abcd\n\n  efgh\nid: open",
                "privateKey: |\n  *\n\n  *\nid: open",
            ),
            ("key.password=two words", "key.password=*"),
            (
                "requirepass abcd\nmasterauth \"ef gh\"\nbind open",
                "requirepass *\nmasterauth \"*\"\nbind open",
            ),
            (
                "run --password abcd --id open",
                "run --password * --id open",
            ),
            ("password=abcd #efgh", "password=*"),
            ("secretKey: my-secret", "secretKey: *"),
            (
                "- value: 'abcd'\n  name: DB_PASSWORD",
                "- value: '*'\n  name: DB_PASSWORD",
            ),
            ("password: abcd # why", "password: * # why"),
            (
                "- name: DB_PASSWORD\n  value: abcd\n- name: ID\n  value: open",
                "- name: DB_PASSWORD\n  value: *\n- name: ID\n  value: open",
            ),
            (
                "rails['smtp_password'] = 'abcd'",
                "rails['smtp_password'] = '*'",
            ),
            ("secret => \"abcd\"", "secret => \"*\""),
            ("secrets:\n- abcd\nid: open", "secrets:\n- *\nid: open"),
            ("postgres://me:a@bcd@host", "postgres://me:*@host"),
            ("secretName: open", "secretName: open"),
            (
                "mountToken: false\nsecretKey: password",
                "mountToken: false\nsecretKey: password",
            ),
        ] {
            assert_eq!(hidden(&json!({"config": [text]}), text), expected);
        }
    }

    #[test]
    fn the_last_of_many_secrets_is_hidden() {
        let tokens = Vec::from_iter((0..5000).map(|number| format!("key{number}")));
        assert_eq!(hidden(&json!({"tokens": tokens}), "key0 key4999"), "* *");
    }
}
