//! Reads every page of a list.

use crate::{
    api::{
        ModelList, TypeDetail, TypeDownloads, TypeList, TypeSummary, VersionDownloads,
        VersionSummary,
    },
    package::model::Model,
};

/// A response that holds one page of a list.
pub(crate) trait Page {
    type Item;
    /// Returns the page's items, and the offset of the next page.
    fn parts(&mut self) -> (&mut Vec<Self::Item>, &mut Option<usize>);
}

impl Page for TypeList {
    type Item = TypeSummary;
    fn parts(&mut self) -> (&mut Vec<TypeSummary>, &mut Option<usize>) {
        (&mut self.types, &mut self.next_offset)
    }
}

impl Page for TypeDetail {
    type Item = VersionSummary;
    fn parts(&mut self) -> (&mut Vec<VersionSummary>, &mut Option<usize>) {
        (&mut self.versions, &mut self.next_offset)
    }
}

impl Page for TypeDownloads {
    type Item = VersionDownloads;
    fn parts(&mut self) -> (&mut Vec<VersionDownloads>, &mut Option<usize>) {
        (&mut self.versions, &mut self.next_offset)
    }
}

impl Page for ModelList {
    type Item = Model;
    fn parts(&mut self) -> (&mut Vec<Model>, &mut Option<usize>) {
        (&mut self.models, &mut self.next_offset)
    }
}

/// Calls `page_at` with the offset of each page, and returns the first page extended with the items
/// of the others. It stops at a page that is empty or that does not follow the previous one.
pub(crate) fn collect_pages<P: Page, E>(
    mut page_at: impl FnMut(usize) -> Result<P, E>,
) -> Result<P, E> {
    let mut all = page_at(0)?;
    let (items, next_offset) = all.parts();
    while *next_offset == Some(items.len()) {
        let mut page = page_at(items.len())?;
        let (more, following) = page.parts();
        *next_offset = following.filter(|_| !more.is_empty());
        items.append(more);
    }
    Ok(all)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_empty_page_ends_the_list() {
        let mut offsets = Vec::new();
        let all = collect_pages(|offset| {
            offsets.push(offset);
            let models = vec![Model::default(); if offset < 4 { 2 } else { 0 }];
            Ok::<_, ()>(ModelList {
                total: 4,
                models,
                next_offset: Some(offset + 2),
            })
        });
        assert_eq!((all.unwrap().models.len(), offsets), (4, vec![0, 2, 4]));
    }
}
