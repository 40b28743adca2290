//! Compares two admitted versions of any kind.

use charthouse_core::files;

use super::{
    Change, ChangeRule, Diff, Impact, analyzed::AnalyzedVersion, manifest, models, renames,
};
use crate::package::ResolvedPackage;

/// Returns the changes from `old` to `new` that can affect users.
pub(crate) fn compare(old: &ResolvedPackage, new: &ResolvedPackage) -> Diff {
    if old.kind != new.kind {
        let message = format!("was {}, and is now {}", old.kind, new.kind);
        return Diff::new(vec![Change::new(
            ChangeRule::KindChanged,
            "kind",
            Impact::Breaking,
            message,
        )]);
    }
    if files::content_digest(&old.files) == files::content_digest(&new.files) {
        return Diff::new(Vec::new());
    }
    let (old, new) = (AnalyzedVersion::new(old), AnalyzedVersion::new(new));
    let mut changes = manifest::compare(&old, &new);
    changes.extend(models::compare(&old, &new));
    Diff::new(renames::merge_renames(changes, &old, &new))
}
