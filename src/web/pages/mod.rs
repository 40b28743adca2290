//! The HTML pages. The server and `export` both render them with this code.

mod address;
mod assets;
mod bare;
mod budget;
mod cluster_fields;
mod compare;
mod crawl;
mod dependencies;
mod description;
mod feed;
mod findings;
mod graph;
mod highlight;
mod home;
mod installs;
mod latest;
mod layout;
mod main_parameters;
mod markdown;
mod model;
mod models;
mod overview;
mod pager;
mod problem_list;
mod problems;
mod prose;
mod range;
mod readme;
mod readme_links;
mod readme_parts;
mod refusal;
mod registries;
mod releases;
mod rendered_objects;
mod search_index;
mod site;
mod source;
mod source_plan;
mod timeline;
mod tree;
mod try_values;
mod usage;
mod verdict;

pub(crate) use address::{Address, Page, Tab, relative_root};
pub(crate) use assets::{ASSETS, CONTENT_SECURITY_POLICY};
pub(crate) use crawl::{LinkCollector, is_safe_relative_path};
pub(crate) use feed::{feed_path, render_feed};
pub(crate) use refusal::{IndexingProgress, RefusalPage};
pub(crate) use registries::render_registries;
pub(crate) use search_index::search_index;
pub(crate) use site::{KeyState, LiveRequest, Site};
pub(crate) use source::small_source_pages;
pub(crate) use source_plan::{SourcePages, SourcePlan};
pub(crate) use usage::{exported_schema_path, takes_values};

use self::{
    address::{CompareTab, Target},
    site::View,
};
use crate::{
    api::{Problem, ProblemCode},
    package::model::PARAMETERS_MODEL_ID,
    registry::snapshot::SnapshotVersion,
};

impl<'a> Site<'a> {
    /// Renders the complete HTML document at `address`.
    pub(crate) fn render(self, address: &Address) -> Result<String, Problem> {
        let Address { page, part } = address;
        if *part > 1 && !page.has_parts() {
            return Err(Problem::new(ProblemCode::NotFound, "there is no such page"));
        }
        let (entry, view) = match page {
            Page::Home => (None, home::view(self, *part)),
            Page::Problems | Page::SettledProblems => (None, problems::view(self, page, *part)),
            Page::Versions(name) => (None, timeline::view(self, name, *part)),
            Page::Compare {
                name,
                old,
                new,
                tab,
            } => (None, compare::view(self, name, (old, new), tab, *part)),
            Page::Version(id, tab) => {
                let entry = self.api.get_version(&id.name, &id.version)?;
                let nearest = latest::requested_tab(self, entry, tab);
                if nearest != *tab {
                    return self.render(&Page::Version(id.clone(), nearest).into());
                }
                (Some(entry), self.tab_view(entry, tab, *part))
            }
        };
        layout::render(self, Some(page), entry, &view?)
    }

    /// Returns whether the page at `address` compares versions in a way that may take long.
    pub(crate) fn compares_versions(self, address: &Address) -> bool {
        match &address.page {
            Page::Versions(name) => timeline::is_slow(self, name, address.part),
            Page::Compare {
                name,
                old,
                new,
                tab,
            } => compare::is_slow(self, name, (old, new), tab),
            _ => false,
        }
    }

    fn tab_view(self, entry: SnapshotVersion<'a>, tab: &Tab, part: usize) -> Result<View, Problem> {
        match tab {
            Tab::Overview if part > 1 => readme::later_part_view(self, entry, part),
            Tab::Overview => overview::view(self, entry),
            Tab::Parameters => model::view(self, entry, PARAMETERS_MODEL_ID, part),
            Tab::Models => models::view(self, entry, part),
            Tab::Model(id) => model::view(self, entry, id, part),
            Tab::Dependencies => dependencies::view(self, entry),
            Tab::Files => source::tree_view(self, entry, part),
            Tab::Source(path) => source::file_view(self, entry, path, part),
            Tab::Try => try_values::view(self, entry),
        }
    }

    /// Renders the error page for `problem`.
    pub(crate) fn render_error(
        self,
        problem: &Problem,
        page: Option<&Page>,
    ) -> Result<String, Problem> {
        layout::render(self, None, None, &layout::error_view(self, problem, page)?)
    }
}
