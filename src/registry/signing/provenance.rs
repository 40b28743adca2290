//! Helm's `.prov` file.

use std::{borrow::Cow, collections::BTreeSet};

use charthouse_core::VersionId;
use serde_json::json;

use super::{keys::PrivateKey, openpgp};
use crate::registry::store::Record;

/// Returns the `.prov` of a version: the one that it was imported with, or else one by `keys`.
pub(crate) fn provenance<'a>(record: &'a Record, keys: &[PrivateKey]) -> Option<Cow<'a, str>> {
    if let Some(own) = record.own_provenance() {
        return Some(own.into());
    }
    let sha256 = record.archive().filter(|_| !keys.is_empty())?.sha256;
    let VersionId { name, version } = &record.id;
    let mut lines = vec![
        format!("name: {}", json!(name)),
        format!("version: {}", json!(version)),
        String::new(),
        "...".to_owned(),
        "files:".to_owned(),
    ];
    let files = file_names(record).into_iter();
    lines.extend(files.map(|file| format!("  {}: sha256:{sha256}", yaml_key(file))));
    Some(openpgp::sign_cleartext(keys, &lines).into())
}

/// Returns the names under which Helm may look the archive up. Over OCI, it writes the version as
/// the user or the tag does.
fn file_names(record: &Record) -> BTreeSet<String> {
    let VersionId { name, version } = &record.id;
    let version = version.to_string();
    let without_build = version.split('+').next().unwrap_or_default();
    let spellings = [&version, &version.replace('+', "_"), without_build];
    (spellings.into_iter())
        .flat_map(|number| [number.to_owned(), format!("v{number}")])
        .chain(record.short_version.as_deref().map(str::to_owned))
        .map(|number| format!("{name}-{number}.tgz"))
        .chain(record.import().map(|import| import.file.clone()))
        .collect()
}

/// Quotes the name of an imported file if it needs that.
fn yaml_key(file: String) -> String {
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"._+-".contains(&byte);
    match file.bytes().all(is_plain) {
        true => file,
        false => json!(file).to_string(),
    }
}
