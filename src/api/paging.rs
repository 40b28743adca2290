//! Pagination of long lists.

/// The offset and size of a requested page.
#[derive(Clone, Copy, Debug)]
pub(crate) struct PageRange {
    pub(crate) offset: usize,
    pub(crate) limit: usize,
}

/// One page of a list.
pub(super) struct Paged<T> {
    /// The number of items in the whole list.
    pub(super) total: usize,
    pub(super) items: Vec<T>,
    pub(super) next_offset: Option<usize>,
}

impl PageRange {
    /// Applies the defaults to a request's `offset` and `limit`.
    pub(crate) fn new(offset: Option<usize>, limit: Option<usize>, default_limit: usize) -> Self {
        Self {
            offset: offset.unwrap_or(0),
            limit: limit.unwrap_or(default_limit),
        }
    }

    /// Selects the whole list, for internal callers.
    pub(crate) const ALL: Self = Self {
        offset: 0,
        limit: usize::MAX,
    };

    /// Counts all the items, and calls `describe` only for those on the page.
    pub(super) fn paginate<T, D>(
        self,
        all: impl IntoIterator<Item = T>,
        mut describe: impl FnMut(T) -> D,
    ) -> Paged<D> {
        let end = self.offset.saturating_add(self.limit);
        let (mut total, mut items) = (0, Vec::new());
        for item in all {
            if (self.offset..end).contains(&total) {
                items.push(describe(item));
            }
            total += 1;
        }
        Paged {
            total,
            items,
            next_offset: (end < total).then_some(end),
        }
    }
}
