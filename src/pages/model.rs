//! The page of one model, which may be a package's own parameters.

use std::{
    collections::HashMap,
    sync::{Arc, LazyLock},
};

use askama::Template;
use quick_cache::sync::Cache;

use super::{
    Site, Tab, View,
    pager::Pager,
    prose::{escaped, gist, prose},
    tree::{LISTED, Layout, NAME, Row, TEXT, VALUE, page_of},
};
use crate::{
    api::{Code, Problem},
    domain::{Digest, shorten},
    model::{Link, Model, PARAMETERS, Parameter, Place, Role},
    snapshot::Entry,
};

/// How many checks, parents and users of a model are shown.
const MOST: usize = 100;

/// By a model's id, its position and those of the models that name it.
struct Index(HashMap<String, (usize, Vec<usize>)>);

/// By archive. Without it, exporting a module would read every model once for each model.
static INDEXES: LazyLock<Cache<Digest, Arc<Index>>> = LazyLock::new(|| Cache::new(16));

impl Index {
    fn of(models: &[Model]) -> Self {
        let all = models.iter().enumerate();
        let mut index: HashMap<_, _> = all
            .clone()
            .map(|(at, it)| (it.id.clone(), (at, Vec::new())))
            .collect();
        for (at, model) in all {
            let links = model.parameters.iter().flat_map(|it| &it.links);
            let own = links.filter(|it| it.dependency.is_none());
            for id in own.map(|it| &it.model).chain(&model.extends) {
                if let Some((used, users)) = index.get_mut(id)
                    && *used != at
                    && users.last() != Some(&at)
                {
                    users.push(at);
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
    entry: Entry<'a>,
    model: &'a Model,
    index: &'a Index,
    /// The dependencies that this registry has, by name.
    dependencies: HashMap<String, Entry<'a>>,
    whole: &'a Layout<'a>,
    rows: Vec<Row<'a>>,
    users: Vec<&'a Model>,
    /// What the server narrowed the rows to, and whether it left some off.
    query: Option<(&'a str, bool)>,
    part: usize,
    pager: Pager,
}

pub(super) fn page(
    site: Site<'_>,
    entry: Entry<'_>,
    id: &str,
    part: usize,
) -> Result<View, Problem> {
    let release = site.api.release(entry)?;
    let models = site.api.snapshot.models(&entry.of.name, release)?;
    let index = INDEXES.get_or_insert_with(&release.sha256, || {
        Ok::<_, Problem>(Arc::new(Index::of(&models)))
    })?;
    let none = Model {
        id: PARAMETERS.to_owned(),
        ..Model::default()
    };
    let (model, users) = match index.0.get(id) {
        Some((at, users)) => (&models[*at], users.as_slice()),
        None if id == PARAMETERS => (&none, [].as_slice()),
        None => {
            let detail = format!("{} has no model {}", entry.record.id, shorten(id, NAME));
            return Err(Problem::new(Code::ModelNotFound, detail));
        }
    };
    let whole = Layout::of(model);
    let part = (site.field("row").and_then(|path| whole.part_of(path))).unwrap_or(part);
    let pager = Pager::new(
        site,
        &page_of(&entry.record.id, id),
        part,
        whole.parts.len(),
    )?;
    let found = site.field("q").map(|query| (query, whole.matching(query)));
    let direct = site
        .api
        .snapshot
        .closure(entry)
        .into_iter()
        .filter(|it| it.path.len() == 1);
    let page = ModelPage {
        site,
        entry,
        model,
        index: &index,
        dependencies: direct
            .filter_map(|it| Some((it.dependency.name.replace('-', "_"), it.target?)))
            .collect(),
        whole: &whole,
        rows: found
            .as_ref()
            .map_or_else(|| whole.part(part), |(_, found)| found.part(1)),
        users: users.iter().map(|at| &models[*at]).collect(),
        query: found
            .as_ref()
            .map(|(query, found)| (*query, found.parts.len() > 1)),
        part,
        pager,
    };
    let name = match model.role {
        Role::Parameters => "Parameters".to_owned(),
        _ => shorten(&model.name, NAME),
    };
    View::new(format!("{name} · {}", entry.record.id), &page)
}

impl ModelPage<'_> {
    /// `text` as HTML, linked to the model `id` of `owner` if that has a page.
    fn mention(&self, text: &str, id: &str, owner: Option<&str>) -> String {
        let owner = match owner {
            None => Some(self.entry).filter(|_| self.index.0.contains_key(id)),
            Some(name) => self
                .dependencies
                .get(&name.replace('-', "_"))
                .copied()
                .filter(|it| self.has(*it, id)),
        };
        let text = escaped(&shorten(text, NAME));
        match owner.map(|it| self.site.link(page_of(&it.record.id, id))) {
            Some(link) => format!("<a href=\"{}\">{text}</a>", escaped(&link)),
            None => text,
        }
    }

    fn has(&self, entry: Entry<'_>, id: &str) -> bool {
        let models = |release| self.site.api.snapshot.models(&entry.of.name, release).ok();
        let models = entry.record.release().and_then(models);
        models.is_some_and(|models| models.iter().any(|it| it.id == id))
    }

    fn named(&self, id: &str) -> String {
        self.mention(id, id, None)
    }

    /// The type as HTML, with each model that it names linked.
    fn type_of(&self, it: &Parameter) -> String {
        let is_edge = |it: char| !(it.is_alphanumeric() || matches!(it, '_' | '.' | '$'));
        let mut links: Vec<&Link> = it.links.iter().take(LISTED).collect();
        let text = shorten(&it.type_name, NAME);
        let piece = |piece: &str| {
            let word = piece.trim_end_matches(is_edge);
            match links.iter().position(|it| it.text == word) {
                Some(at) => {
                    let link = links.remove(at);
                    self.mention(word, &link.model, link.dependency.as_deref())
                        + &escaped(&piece[word.len()..])
                }
                None => escaped(piece),
            }
        };
        text.split_inclusive(is_edge).map(piece).collect()
    }

    fn row(&self, path: &str) -> String {
        let page = page_of(&self.entry.record.id, &self.model.id);
        format!("{}{}", self.site.root, self.whole.link(page, path))
    }

    fn source(&self, place: &Place) -> String {
        let file = self
            .site
            .tab_link(&self.entry.record.id, Tab::Source(place.path.clone()));
        format!("{file}#L{}", place.line)
    }

    fn own_link(&self) -> String {
        self.site
            .link(page_of(&self.entry.record.id, &self.model.id))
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
