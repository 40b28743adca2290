//! Finds the row or the page that documents what a change is about.

use std::{
    cell::LazyCell,
    collections::{BTreeMap, HashMap},
};

use super::pair::Pair;
use crate::{
    analysis::diff::{Change, ChangeRule},
    api::Problem,
    package::model::PARAMETERS_MODEL_ID,
    web::pages::tree::{RowLayout, model_page},
};

/// The link for each path of each model.
pub(super) struct ParameterLinks<'c>(HashMap<(&'c str, &'c str), String>);

impl<'c> ParameterLinks<'c> {
    pub(super) fn new(
        pair: &Pair<'_>,
        changes: impl Iterator<Item = &'c Change>,
    ) -> Result<Self, Problem> {
        use ChangeRule::*;
        // Each path comes with whether the old version is the one to read about it in.
        let mut wanted = BTreeMap::<&str, Vec<(&str, bool)>>::new();
        for change in changes {
            let Some(model) = &change.model else {
                continue;
            };
            let is_gone = matches!(
                change.rule,
                ParameterRemoved | ParameterRenamed | ParameterIgnored | ParameterUnread
            );
            let paths = wanted.entry(model).or_default();
            paths.push((&change.path, is_gone));
            paths.extend(change.replacement.as_deref().map(|path| (path, false)));
        }
        let (site, api) = (pair.site, pair.site.api);
        let (old, new) = (api.package(pair.old)?, api.package(pair.new)?);
        let parameters = [&old, &new].map(|package| LazyCell::new(|| package.parameters()));
        let named_models = pair.versions().map(|entry| {
            LazyCell::new(move || -> Result<_, Problem> {
                Ok(api
                    .snapshot
                    .models(&entry.parent_type.name, api.require_files(entry)?)?)
            })
        });
        let mut links = HashMap::new();
        for (id, paths) in wanted {
            let model = |side: usize| match id {
                PARAMETERS_MODEL_ID => parameters[side].as_ref(),
                // A version whose models can't be read gets no links.
                _ => (named_models[side].as_ref().ok()?.iter()).find(|model| model.id == id),
            };
            let sides = [0, 1].map(|side| {
                LazyCell::new(move || {
                    let page = model_page(&pair.versions()[side].record.id, id);
                    let model = model(side).filter(|_| site.has_page(&page.clone().into()))?;
                    Some((page, RowLayout::from_model(model)))
                })
            });
            for (path, is_gone) in paths {
                let order = if is_gone { [0, 1] } else { [1, 0] };
                let mut documents = order.into_iter().filter_map(|side| sides[side].as_ref());
                let row = with_ancestors(path).find_map(|row| {
                    let mut documents = documents.clone();
                    let (page, layout) = documents.find(|(_, rows)| rows.part_of(row).is_some())?;
                    Some(format!("{}{}", site.root, layout.link(page.clone(), row)))
                });
                let link = row.or_else(|| Some(site.link(documents.next()?.0.clone())));
                links.extend(link.map(|link| ((id, path), link)));
            }
        }
        Ok(Self(links))
    }

    /// Returns the link for `path`, if it is the subject of `change` or its replacement.
    pub(super) fn get(&self, change: &'c Change, path: &str) -> Option<&str> {
        let mut subjects = [&change.path].into_iter().chain(&change.replacement);
        let path = subjects.find(|subject| *subject == path)?;
        (self.0.get(&(change.model.as_deref()?, path))).map(String::as_str)
    }
}

/// Returns `path`, and then the paths that contain it, longest first.
fn with_ancestors(path: &str) -> impl Iterator<Item = &str> {
    let ancestors = path.rmatch_indices(['.', '[']).map(|(end, _)| &path[..end]);
    [path].into_iter().chain(ancestors.take(8))
}
