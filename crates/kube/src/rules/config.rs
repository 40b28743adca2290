//! ConfigMaps and Secrets. No message here quotes their data.

use serde_json::{Map, Value};

use crate::node::Node;
use crate::problem::ProblemKind;
use crate::report::Report;
use crate::syntax::{Syntax, decode_base64};

const MAX_DATA_BYTES: usize = 1024 * 1024;

pub(super) fn check_config_map(report: &mut Report, map: Node) {
    let (text, binary) = (map.get("data"), map.get("binaryData"));
    check_data(report, text, binary);
    for (_, value) in binary
        .entries()
        .filter(|(key, _)| text.get(key).absent.is_none())
    {
        report.add(
            ProblemKind::Duplicate,
            value,
            "is in `data` too",
            "remove one of them",
        );
    }
}

/// Checks the keys and the total size. A key in `text` overrides the same key in `encoded`.
fn check_data(report: &mut Report, text: Node, encoded: Node) {
    for (key, value) in text.entries().chain(encoded.entries()) {
        report.key(key, value, Syntax::DataKey);
    }
    let decoded_size = |value: Node| {
        value
            .str()
            .bytes()
            .filter(|byte| !b"=\r\n".contains(byte))
            .count()
            * 3
            / 4
    };
    let kept = encoded
        .entries()
        .filter(|(key, _)| text.get(key).absent.is_some());
    let bytes: usize = kept
        .map(|(_, value)| decoded_size(value))
        .chain(text.entries().map(|(_, value)| value.str().len()))
        .sum();
    if bytes > MAX_DATA_BYTES {
        let node = if text.is_empty() { encoded } else { text };
        report.add(
            ProblemKind::Invalid,
            node,
            format_args!("brings the data to {bytes} bytes"),
            "keep it within 1 MiB",
        );
    }
}

pub(super) fn check_secret(report: &mut Report, secret: Node) {
    let (text, encoded) = (secret.get("stringData"), secret.get("data"));
    check_data(report, text, encoded);
    let kind = secret.get("type").str();
    let is_text = |key| text.get(key).absent.is_none() || !encoded.is_set() && text.is_set();
    let entry = |key| {
        if is_text(key) {
            text.get(key)
        } else {
            encoded.get(key)
        }
    };
    let help = format_args!("a Secret of the type `{kind}` needs it");
    match kind {
        "kubernetes.io/tls" => {
            for node in ["tls.crt", "tls.key"]
                .map(entry)
                .into_iter()
                .filter(|node| node.absent.is_some())
            {
                report.missing(node, help);
            }
        }
        "kubernetes.io/basic-auth"
            if entry("username").absent.is_some() && entry("password").absent.is_some() =>
        {
            report.missing(entry("password"), help)
        }
        "kubernetes.io/ssh-auth" if entry("ssh-privatekey").is_empty() => {
            report.missing(entry("ssh-privatekey"), help)
        }
        "kubernetes.io/service-account-token" => {
            let account = secret
                .at("metadata.annotations")
                .get("kubernetes.io/service-account.name");
            if account.is_empty() {
                report.missing(account, help);
            }
        }
        "kubernetes.io/dockercfg" | "kubernetes.io/dockerconfigjson" => {
            let key = if kind == "kubernetes.io/dockercfg" {
                ".dockercfg"
            } else {
                ".dockerconfigjson"
            };
            let node = entry(key);
            let bytes = if is_text(key) {
                Some(node.str().into())
            } else {
                decode_base64(node.str())
            };
            let is_json = |bytes: Vec<u8>| {
                serde_json::from_str::<Option<Map<String, Value>>>(&String::from_utf8_lossy(&bytes))
                    .is_ok()
            };
            if node.is_empty() {
                report.missing(node, help);
            } else if !bytes.is_none_or(is_json) {
                report.add(
                    ProblemKind::Invalid,
                    node,
                    "doesn't hold a JSON object",
                    "put Docker's configuration there",
                );
            }
        }
        _ => {}
    }
}
