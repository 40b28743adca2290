//! The part of the overview that shows what a version installs with its defaults.

use std::collections::{BTreeMap, BTreeSet};

use askama::Template;
use charthouse_core::{Files, VersionId, selection::abbreviate_list, shorten};

use super::{
    Address, Page, Site, Tab,
    budget::{cost, try_spend},
    prose::prose,
    rendered_objects::role_label,
};
use crate::{
    analysis::{
        images::PulledImage,
        install::{ObjectRole, ObjectSummary},
        inventory::{Contents, Grant, Holders, Inventory, Permission, Risk},
    },
    registry::snapshot::SnapshotVersion,
};

// The maximum bytes of HTML for each list. The README may take most of the page.
const MAX_OBJECT_BYTES: usize = 70_000;
const MAX_IMAGE_BYTES: usize = 15_000;
const MAX_PERMISSION_BYTES: usize = 45_000;
const MAX_OPEN_OBJECTS: usize = 20;
const MAX_TEXT_CHARS: usize = 1000;
const MAX_NAME_CHARS: usize = 300;

/// An object, and the link to its template.
type ObjectRow<'a> = (&'a ObjectSummary, Option<String>);

#[derive(Template)]
#[template(path = "installs.html")]
pub(super) struct Installs<'a> {
    site: Site<'a>,
    id: &'a VersionId,
    inventory: &'a Inventory,
    /// Whether the objects and the images start expanded.
    is_open: bool,
    objects: Vec<ObjectRow<'a>>,
    images: Vec<&'a PulledImage>,
    image_count: usize,
    /// Each grant, and those of its permissions that fit.
    grants: Vec<(&'a Grant, &'a [Permission])>,
    /// The risks of all permissions that someone gets, including those that don't fit.
    risks: BTreeSet<Risk>,
}

impl<'a> Installs<'a> {
    pub(super) fn new(
        site: Site<'a>,
        entry: SnapshotVersion<'a>,
        files: &Files,
        inventory: &'a Inventory,
        is_open: bool,
    ) -> Self {
        let id = &entry.record.id;
        let (objects, images, grants): (&[_], &[_], &[_]) = match &inventory.contents {
            Contents::Rendered(rendered) => (&rendered.objects, &rendered.images, &rendered.grants),
            Contents::NotAChart(images) => (&[], images, &[]),
            Contents::Refused(_) | Contents::OverLimit(_) => (&[], &[], &[]),
        };
        let with_link = |object: &'a ObjectSummary| {
            let page = Address::from(Page::Version(
                id.clone(),
                Tab::Source(object.template.clone()),
            ));
            let has_page = files.contains_key(object.template.as_str()) && site.has_page(&page);
            (object, has_page.then(|| site.link(page)))
        };
        let mut left = MAX_OBJECT_BYTES;
        let objects = objects.iter().map(with_link).take_while(|(object, link)| {
            let texts = [&object.kind, &object.name]
                .into_iter()
                .chain(&object.namespace);
            let texts: usize = texts.map(|text| cost(text, usize::MAX)).sum();
            try_spend(
                &mut left,
                130 + texts + link.as_ref().map_or(0, String::len),
            )
        });
        let objects = objects.collect();
        let mut left = MAX_IMAGE_BYTES;
        let shown_images = (images.iter())
            .take_while(|pulled| try_spend(&mut left, 80 + cost(&pulled.image, MAX_NAME_CHARS)));
        let held = grants.iter().filter(|grant| is_held(grant));
        let permissions = held.flat_map(|grant| &grant.permissions);
        Self {
            site,
            id,
            inventory,
            is_open,
            objects,
            images: shown_images.collect(),
            image_count: images.len(),
            grants: fitting_grants(grants),
            risks: permissions
                .flat_map(|permission| permission.risks.iter().copied())
                .collect(),
        }
    }

    /// Returns the objects of the templates, and those of `crds/`.
    fn objects_by_source(&self) -> (&[ObjectRow<'a>], &[ObjectRow<'a>]) {
        let is_templated = |(object, _): &ObjectRow<'_>| object.role != ObjectRole::CrdFile;
        (self.objects).split_at(self.objects.partition_point(is_templated))
    }

    fn has_samples(&self) -> bool {
        (self.inventory.required.as_object()).is_some_and(|keys| !keys.is_empty())
    }
}

fn is_held(grant: &Grant) -> bool {
    !matches!(grant.holders, Holders::Nobody)
}

fn fitting_grants(grants: &[Grant]) -> Vec<(&Grant, &[Permission])> {
    let mut left = MAX_PERMISSION_BYTES;
    let fitting = grants.iter().map_while(|grant| {
        let heading = 200 + cost(&grant.role, usize::MAX) + html(&describe_holders(grant)).len();
        try_spend(&mut left, heading).then_some(())?;
        let fitting = grant.permissions.iter().take_while(|permission| {
            let marks = 60 * (permission.risks.len() + permission.escalations.len());
            try_spend(&mut left, 40 + marks + html(&permission.text).len())
        });
        Some((grant, &grant.permissions[..fitting.count()]))
    });
    fitting.collect()
}

fn html(text: &str) -> String {
    prose(text, MAX_TEXT_CHARS)
}

fn describe_escalations(permission: &Permission) -> String {
    match &permission.escalations[..] {
        [first, second, _, _, ..] => format!("{first}, {second}, and more"),
        all => all.join(", and "),
    }
}

fn describe_holders(grant: &Grant) -> String {
    match &grant.holders {
        Holders::Bound(subjects) => format!("{} may:", abbreviate_list(subjects.iter())),
        Holders::BuiltInRoles(roles) => {
            format!(
                "Whoever has the built-in role `{}` may also:",
                roles.join("` or `")
            )
        }
        Holders::Nobody => {
            "The chart gives this role to nobody. It would allow them to:".to_owned()
        }
    }
}

/// Returns the commonest kinds with their numbers, as in "Service ×2, Deployment".
fn count_kinds(objects: &[ObjectSummary]) -> String {
    let mut counts = BTreeMap::<&str, usize>::new();
    for object in objects {
        *counts.entry(&object.kind).or_default() += 1;
    }
    let mut counts = Vec::from_iter(counts);
    counts.sort_by_key(|(_, count)| std::cmp::Reverse(*count));
    let words = counts.iter().map(|(kind, count)| match count {
        1 => shorten(kind, 60),
        _ => format!("{} ×{count}", shorten(kind, 60)),
    });
    abbreviate_list(words)
}

/// Returns the CSS class and the text of a risk's badge.
fn badge(risk: &Risk) -> (&'static str, &'static str) {
    match risk {
        Risk::Wildcard => ("warn", "wildcard"),
        Risk::Secrets => ("bad", "Secrets"),
        Risk::Escalation => ("bad", "escalation"),
        Risk::Unknown => ("warn", "rules not known"),
    }
}
