//! Finds who authored and who committed a version.

use std::sync::{Arc, LazyLock};

use bstr::ByteSlice;
use charthouse_core::{ObjectId, Timestamp, VersionId, shorten};
use encoding_rs::{Encoding, WINDOWS_1252};
use serde::{Deserialize, Deserializer, Serialize};
use utoipa::ToSchema;

use super::{Objects, Origin, TreeNode, working::read_identity};
use crate::{
    package,
    sys::{
        cache::{SizedCache, sized_cache},
        text::sanitize_line,
    },
};

const MAX_NAME_CHARS: usize = 100;
/// How far a merged branch is searched for the commit that added a version.
const MAX_BRANCH_COMMITS: usize = 250;

/// Who made a version, as its commits say. Git does not verify these names or times.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Authorship {
    /// The author of the commit that added the version. After a merge, that commit is on the merged
    /// branch.
    pub(crate) author: Person,
    /// Who committed the version to the published branch, or merged it.
    pub(crate) committer: Person,
}

/// A name from a commit, and when that person acted.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub(crate) struct Person {
    #[serde(deserialize_with = "deserialize_name")]
    #[schema(value_type = String)]
    pub(crate) name: Arc<str>,
    pub(crate) time: Timestamp,
}

fn deserialize_name<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Arc<str>, D::Error> {
    String::deserialize(deserializer).map(|name| shared_name(&name))
}

/// Returns one copy of `name` for all versions, since a few people make most of them.
fn shared_name(name: &str) -> Arc<str> {
    static NAMES: LazyLock<SizedCache<Arc<str>, Arc<str>>> =
        LazyLock::new(|| sized_cache(1024, 256 << 10, |name, _| name.len() + 100));
    NAMES.get(name).unwrap_or_else(|| {
        let name = Arc::<str>::from(name);
        NAMES.insert(name.clone(), name.clone());
        name
    })
}

/// Parses `NAME <ADDRESS> SECONDS ZONE`, and drops the address.
fn parse_person(line: &[u8], encoding: Option<&'static Encoding>) -> Option<Person> {
    let (name, rest) = line.split_once_str("<")?;
    let seconds = (rest.rsplit_once_str(">")?.1.fields().next())
        .and_then(|digits| digits.to_str().ok()?.parse().ok());
    let name = match (encoding, name.to_str()) {
        (None, Ok(name)) => name.into(),
        // Git too takes undeclared bytes that are not UTF-8 to be Latin-1.
        _ => {
            (encoding
                .unwrap_or(WINDOWS_1252)
                .decode_without_bom_handling(name))
            .0
        }
    };
    // Some people set their address as their name.
    let words = (name.split_whitespace()).map(|word| match word.rsplit_once('@') {
        Some((user, _)) if !user.is_empty() => user.split('@').next().unwrap_or(user),
        _ => word,
    });
    let name = sanitize_line(Vec::from_iter(words).join(" "));
    Some(Person {
        name: shared_name(&shorten(&name, MAX_NAME_CHARS)),
        time: Timestamp::from_seconds(seconds.unwrap_or(0)),
    })
}

fn parse_authorship(commit: &[u8]) -> Option<Authorship> {
    let header = |key: &str| {
        (commit.lines().take_while(|line| !line.is_empty()))
            .find_map(|line| line.strip_prefix(key.as_bytes()))
    };
    let encoding = header("encoding ").and_then(Encoding::for_label_no_replacement);
    // A commit's headers are ASCII, so it is not in UTF-16 whatever it declares.
    let encoding = encoding.filter(|encoding| encoding.output_encoding() == *encoding);
    Some(Authorship {
        author: parse_person(header("author ")?, encoding)?,
        committer: parse_person(header("committer ")?, encoding)?,
    })
}

/// Reads the authors of versions. It never fetches, and an object that it can't read is not
/// reported as missing, because nothing that is published needs that object.
pub(crate) struct AuthorReader<'a> {
    objects: Objects,
    /// The path of the registry's root in the repository.
    root: &'a str,
    /// The versions of one merge all search the same commits and trees.
    commits: SizedCache<ObjectId, (ObjectId, Arc<[ObjectId]>)>,
    children: SizedCache<(ObjectId, String), Option<TreeNode>>,
}

impl<'a> AuthorReader<'a> {
    pub(crate) fn new(objects: &Objects, root: &'a str) -> Self {
        Self {
            objects: objects.without_fetching(),
            root,
            commits: sized_cache(1024, 1 << 20, |_, (_, parents)| 100 + 20 * parents.len()),
            children: sized_cache(4096, 2 << 20, |(_, name), _| 100 + name.len()),
        }
    }

    /// Returns `None` if the version's commit names no author, as for files that are not committed.
    pub(crate) fn read(&self, id: &VersionId, origin: &Origin) -> Option<Arc<Authorship>> {
        let bytes = self.objects.read(origin.commit).ok()?;
        let mut found = parse_authorship(&bytes)?;
        let parents = self
            .objects
            .parse_commit(origin.commit, &bytes)
            .ok()?
            .parents;
        if let [first, merged @ ..] = &*parents
            && !merged.is_empty()
        {
            // The committer of a merge is often the git host, and its author is who merged.
            found.committer.name = found.author.name.clone();
            let on_branch = (!self.has_version(*first, id, origin)).then(|| {
                parse_authorship(
                    &self
                        .objects
                        .read(self.adding_commit(merged, id, origin)?)
                        .ok()?,
                )
            });
            if let Some(on_branch) = on_branch.flatten() {
                found.author = on_branch.author;
            }
        }
        Some(Arc::new(found))
    }

    /// Follows history back from `merged`, to the commit that has the version while none of its
    /// parents does.
    fn adding_commit(
        &self,
        merged: &[ObjectId],
        id: &VersionId,
        origin: &Origin,
    ) -> Option<ObjectId> {
        let with_version = |commits: &[ObjectId]| {
            (commits.iter().copied()).find(|commit| self.has_version(*commit, id, origin))
        };
        let mut commit = with_version(merged)?;
        for _ in 0..MAX_BRANCH_COMMITS {
            match with_version(&self.commit(commit)?.1) {
                Some(parent) => commit = parent,
                None => return Some(commit),
            }
        }
        None
    }

    /// Returns a commit's tree and parents.
    fn commit(&self, id: ObjectId) -> Option<(ObjectId, Arc<[ObjectId]>)> {
        let read = || (self.objects.commit(id)).map(|commit| (commit.tree, commit.parents.into()));
        self.commits.get_or_insert_with(&id, read).ok()
    }

    fn find(&self, start: TreeNode, path: &str) -> Option<TreeNode> {
        let child = |tree, name: &str| {
            (self.children)
                .get_or_insert_with(&(tree, name.to_owned()), || self.objects.find(tree, name))
        };
        start.find(path, child).ok()?
    }

    fn has_version(&self, commit: ObjectId, id: &VersionId, origin: &Origin) -> bool {
        let folder = self.commit(commit).and_then(|(tree, _)| {
            let root = self.find(TreeNode::tree(tree), self.root)?;
            match origin.folder.as_str() {
                "." => Some(root),
                path => self.find(root, path),
            }
        });
        let declares_version = |folder| {
            package::working_manifests().any(|(file, format)| {
                let identity = (self.find(folder, file))
                    .map(|manifest| read_identity(&self.objects, format, file, manifest));
                matches!(identity, Some(Ok(Ok(declared))) if declared == *id)
            })
        };
        folder.is_some_and(|folder| {
            !origin.is_working || folder.id == origin.tree || declares_version(folder)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_becomes_one_short_line_without_an_address() {
        let long = [&[b'x'; 500][..], b" <a@example.com> 1 +0000"].concat();
        for (line, encoding, name, seconds) in [
            (&b"Author <a@example.com> 60 +0200"[..], None, "Author", 60),
            (b"a@example.com <a@example.com> 1 +0000", None, "a", 1),
            (b"@handle <> 1 +0000", None, "@handle", 1),
            (b"Caf\xe9 <> -5 +0000", None, "Café", 0),
            (b"\x93\xfa <> x", Some(encoding_rs::SHIFT_JIS), "日", 0),
            (
                b"a\x1b[2J\r\xe2\x80\xaeb <>",
                None,
                "a\u{fffd}[2J \u{fffd}b",
                0,
            ),
            (b" <> 1 +0000", None, "", 1),
            (&long, None, &format!("{}…", "x".repeat(100)), 1),
        ] {
            let person = parse_person(line, encoding).unwrap();
            assert_eq!((&*person.name, person.time.seconds()), (name, seconds));
        }
    }

    #[test]
    fn stored_versions_share_one_copy_of_a_name() {
        let json = r#"{"name":"Author","time":"2024-01-01T00:00:00Z"}"#;
        let [first, second] = [(); 2].map(|()| serde_json::from_str::<Person>(json).unwrap());
        assert!(Arc::ptr_eq(&first.name, &second.name));
    }
}
