//! Giving a long list one page at a time.

/// Which part of a list is wanted.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Span {
    pub(crate) offset: usize,
    pub(crate) limit: usize,
}

/// The items in a [`Span`].
pub(super) struct Paged<T> {
    /// How many the whole list has.
    pub(super) total: usize,
    pub(super) items: Vec<T>,
    pub(super) next_offset: Option<usize>,
}

impl Span {
    /// The whole list, for a caller that is not a request.
    pub(crate) const ALL: Self = Self {
        offset: 0,
        limit: usize::MAX,
    };

    /// Only the items in the span go through `describe`.
    pub(super) fn of<T, D>(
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
