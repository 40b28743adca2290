//! Reads a word of a query as the name of a model, or as the path of a parameter.

use charthouse_syntax::schema::{child_path, path_keys};

use super::{
    outline::Outline,
    words::{Field, allowed_typos},
};

/// A shorter prefix would match a name in almost every type.
pub(super) const MIN_PREFIX_LENGTH: usize = 3;
/// Any earlier keys of a longer path are ignored.
const MAX_KEYS: usize = 16;

/// The text between two spaces of a query.
pub(super) struct Term {
    pub(super) lowercase: String,
    /// The last key of the path, quoted as in a parameter's path.
    pub(super) name: String,
    /// The keys before it, nearest first.
    pub(super) parents: Vec<String>,
    /// The whole text as one key, if it has dots, since `admin.enabled` may also be that.
    pub(super) as_one_key: Option<String>,
}

/// Returns whether `name` stands for the items of a list or for any key. A query may leave it out.
pub(super) fn is_placeholder(name: &str) -> bool {
    matches!(name, "" | "*") || name.starts_with('[')
}

impl Term {
    /// Returns `None` if `text` has no letter or digit.
    pub(super) fn new(text: &str) -> Option<Self> {
        let text =
            Some(text.trim_matches('.')).filter(|text| text.contains(char::is_alphanumeric))?;
        let keys = path_keys(text).into_iter().rev();
        let mut keys = (keys.filter(|key| !is_placeholder(key))).map(|key| child_path("", &key));
        Some(Self {
            lowercase: text.to_lowercase(),
            name: keys.next()?,
            parents: keys.take(MAX_KEYS).collect(),
            as_one_key: text.contains('.').then(|| child_path("", text)),
        })
    }

    /// Returns the term with each key that `outline` lacks replaced by the nearest of its names.
    pub(super) fn corrected(&self, outline: &Outline) -> Self {
        let correct = |key: &String| {
            let (typos, lowercase) = (allowed_typos(key), key.to_lowercase());
            if typos == 0 || outline.first_with_prefix(key).is_some() {
                return key.clone();
            }
            let similar = outline
                .names()
                .filter(|name| name.len().abs_diff(key.len()) <= typos);
            let near = similar.filter_map(|name| {
                let distance = strsim::osa_distance(&lowercase, &name.to_lowercase());
                (distance <= typos).then(|| (distance, strsim::osa_distance(key, name), name))
            });
            near.min()
                .map_or_else(|| key.clone(), |(.., name)| in_case_of(key, name))
        };
        Self {
            lowercase: self.lowercase.clone(),
            name: correct(&self.name),
            parents: self.parents.iter().map(correct).collect(),
            as_one_key: self.as_one_key.clone(),
        }
    }
}

/// Returns `name` in lower case if `typed` is, since a capital letter asks for a model.
fn in_case_of(typed: &str, name: &str) -> String {
    match typed.contains(char::is_uppercase) {
        true => name.to_owned(),
        false => name.to_ascii_lowercase(),
    }
}
