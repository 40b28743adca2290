//! The page for one model, or for a package's own parameters.

use std::{
    collections::HashMap,
    sync::{Arc, LazyLock},
};

use askama::Template;
use charthouse_core::{Digest, files, shorten};
use quick_cache::sync::Cache;

use super::{
    Address, Page, Site, Tab, View,
    description::Descriptions,
    pager::Pager,
    prose::{escaped, first_sentence, prose},
    tree::{
        MAX_LISTED, MAX_NAME_CHARS, MAX_TEXT_CHARS, MAX_VALUE_CHARS, ParameterRow, RowLayout,
        model_page,
    },
};
use crate::{
    api::{Problem, model_not_found},
    package::model::{Link, Model, PARAMETERS_MODEL_ID, Role, SourceLocation},
    registry::snapshot::SnapshotVersion,
};

/// The maximum number of models that the "Used by" list shows, and that an alias links to.
const MAX_LINKED_MODELS: usize = 100;

/// Maps a model's id to its position, and to the positions of the models that refer to it.
struct ModelIndex(HashMap<String, (usize, Vec<usize>)>);

/// The indexes by archive digest. Without this cache, exporting a module would scan all of its
/// models once for each model.
static INDEXES: LazyLock<Cache<Digest, Arc<ModelIndex>>> = LazyLock::new(|| Cache::new(16));

impl ModelIndex {
    fn new(models: &[Model]) -> Self {
        let all = models.iter().enumerate();
        let mut index: HashMap<_, _> = all
            .clone()
            .map(|(position, model)| (model.id.clone(), (position, Vec::new())))
            .collect();
        for (position, model) in all {
            let links = model
                .parameters
                .iter()
                .flat_map(|parameter| &parameter.links)
                .chain(&model.links);
            let local = links.filter(|link| link.dependency.is_none());
            for id in local.map(|link| &link.model).chain(&model.extends) {
                if let Some((used, users)) = index.get_mut(id)
                    && *used != position
                    && users.last() != Some(&position)
                {
                    users.push(position);
                }
            }
        }
        Self(index)
    }
}

#[derive(Template)]
#[template(path = "model.html")]
struct ModelPage<'a> {
    site: Site<'a>,
    entry: SnapshotVersion<'a>,
    model: &'a Model,
    index: &'a ModelIndex,
    /// The direct dependencies that are in this registry, by name.
    dependencies: HashMap<String, SnapshotVersion<'a>>,
    descriptions: Descriptions<'a>,
    layout: &'a RowLayout<'a>,
    rows: Vec<ParameterRow<'a>>,
    users: Vec<&'a Model>,
    /// The filter that the server applied to the rows, and whether some matches were left out.
    query: Option<(&'a str, bool)>,
    pager: Pager,
}

pub(super) fn view(
    site: Site<'_>,
    entry: SnapshotVersion<'_>,
    id: &str,
    part: usize,
) -> Result<View, Problem> {
    let source = site.api.require_files(entry)?;
    let models = site.api.snapshot.models(&entry.parent_type.name, source)?;
    let index = INDEXES.get_or_insert_with(&source.key(), || {
        Ok::<_, Problem>(Arc::new(ModelIndex::new(&models)))
    })?;
    let empty_model = Model {
        id: PARAMETERS_MODEL_ID.to_owned(),
        ..Model::default()
    };
    let (model, users) = match index.0.get(id) {
        Some((position, users)) => (&models[*position], users.as_slice()),
        None if id == PARAMETERS_MODEL_ID => (&empty_model, [].as_slice()),
        None => {
            return Err(model_not_found(entry, &models, id));
        }
    };
    let layout = RowLayout::from_model(model);
    let part = (site.field("row").and_then(|path| layout.part_of(path))).unwrap_or(part);
    let pager = Pager::new(
        site,
        &model_page(&entry.record.id, id),
        part,
        layout.parts.len(),
    )?;
    let filtered = site.field("q").map(|query| (query, layout.matching(query)));
    let direct = site
        .api
        .snapshot
        .dependency_closure(entry)
        .into_iter()
        .filter(|edge| edge.path.len() == 1);
    let page = ModelPage {
        site,
        entry,
        model,
        index: &index,
        dependencies: direct
            .filter_map(|edge| Some((edge.dependency.name.replace('-', "_"), edge.target?)))
            .collect(),
        descriptions: descriptions(site, entry, model)?,
        layout: &layout,
        rows: filtered
            .as_ref()
            .map_or_else(|| layout.part(part), |(_, filtered)| filtered.part(1)),
        users: users.iter().map(|position| &models[*position]).collect(),
        query: filtered
            .as_ref()
            .map(|(query, filtered)| (*query, filtered.parts.len() > 1)),
        pager,
    };
    let name = match model.role {
        Role::Parameters => "Parameters".to_owned(),
        _ => shorten(&model.name, MAX_NAME_CHARS),
    };
    View::new(format!("{name} · {}", entry.record.id), &page)
}

/// Returns the renderer for the descriptions of `model`. Only the comments of a package's own
/// parameters link to its files, so those are not read otherwise.
fn descriptions<'a>(
    site: Site<'a>,
    entry: SnapshotVersion<'a>,
    model: &Model,
) -> Result<Descriptions<'a>, Problem> {
    let may_link = model.role == Role::Parameters
        && (model.parameters.iter()).any(|parameter| {
            parameter.description.contains(']') || parameter.default_expression.is_some()
        });
    let files = may_link
        .then(|| site.api.files(entry))
        .transpose()?
        .unwrap_or_default();
    let readme = files::readme(&files).map(|(_, readme)| readme.clone());
    let link = move |path: &str| files.get(path).and_then(|_| file_link(site, entry, path));
    let readme = readme.as_ref().map_or(&[][..], |readme| readme.bytes());
    Ok(Descriptions::new(readme, Box::new(link)))
}

/// Returns the link to the page of a file, unless an export leaves that page out.
fn file_link(site: Site<'_>, entry: SnapshotVersion<'_>, path: &str) -> Option<String> {
    let tab = Tab::Source(path.to_owned());
    let file = Address::from(Page::Version(entry.record.id.clone(), tab));
    site.has_page(&file).then(|| site.link(file))
}

impl ModelPage<'_> {
    /// Returns `text` as HTML, linked to the model `id` if that model has a page. `owner` names the
    /// dependency that defines the model, if this version doesn't.
    fn link_to_model(&self, text: &str, id: &str, owner: Option<&str>) -> String {
        let owner = match owner {
            None => Some(self.entry).filter(|_| self.index.0.contains_key(id)),
            Some(name) => self
                .dependencies
                .get(&name.replace('-', "_"))
                .copied()
                .filter(|dependency| self.has_model(*dependency, id)),
        };
        let text = escaped(&shorten(text, MAX_NAME_CHARS));
        match owner.map(|owner| self.site.link(model_page(&owner.record.id, id))) {
            Some(link) => format!("<a href=\"{}\">{text}</a>", escaped(&link)),
            None => text,
        }
    }

    fn has_model(&self, entry: SnapshotVersion<'_>, id: &str) -> bool {
        let models = |source| {
            self.site
                .api
                .snapshot
                .models(&entry.parent_type.name, source)
                .ok()
        };
        let models = entry.file_source().and_then(models);
        models.is_some_and(|models| models.iter().any(|model| model.id == id))
    }

    fn model_link(&self, id: &str) -> String {
        self.link_to_model(id, id, None)
    }

    /// Returns a type as HTML, with a link for each of the models in `links`.
    fn type_html(&self, text: &str, links: &[Link]) -> String {
        self.linked(
            &shorten(text, MAX_NAME_CHARS),
            links.iter().take(MAX_LISTED).collect(),
        )
    }

    /// Returns the type that an alias stands for, as HTML.
    fn aliased_html(&self, text: &str) -> String {
        self.linked(
            &shorten(text, MAX_TEXT_CHARS),
            self.model.links.iter().take(MAX_LINKED_MODELS).collect(),
        )
    }

    fn linked(&self, text: &str, mut links: Vec<&Link>) -> String {
        let is_separator = |character: char| {
            !(character.is_alphanumeric() || matches!(character, '_' | '.' | '$'))
        };
        let token = |token: &str| {
            let word = token.trim_end_matches(is_separator);
            match links.iter().position(|link| link.text == word) {
                Some(position) => {
                    let link = links.remove(position);
                    self.link_to_model(word, &link.model, link.dependency.as_deref())
                        + &escaped(&token[word.len()..])
                }
                None => escaped(token),
            }
        };
        text.split_inclusive(is_separator).map(token).collect()
    }

    fn row_link(&self, path: &str) -> String {
        let page = model_page(&self.entry.record.id, &self.model.id);
        format!("{}{}", self.site.root, self.layout.link(page, path))
    }

    fn source_link(&self, location: &SourceLocation) -> Option<String> {
        let file = file_link(self.site, self.entry, &location.path)?;
        Some(format!("{file}#L{}", location.line))
    }

    fn page_link(&self) -> String {
        self.site
            .link(model_page(&self.entry.record.id, &self.model.id))
    }

    fn try_link(&self) -> Option<String> {
        self.site.live.filter(|_| self.model.role != Role::Alias)?;
        let id: String = form_urlencoded::byte_serialize(self.model.id.as_bytes()).collect();
        Some(format!(
            "{}?model={id}",
            self.site.tab_link(&self.entry.record.id, Tab::Try)
        ))
    }
}
