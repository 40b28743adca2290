//! How a kind is shown to people: its names, and the files that a new package starts with.

/// The names of a kind in help texts and on pages.
pub(crate) struct Labels {
    /// One package of the kind, such as "A Helm chart".
    pub(crate) one: &'static str,
    /// Several of them, such as "Helm charts".
    pub(crate) many: &'static str,
}

/// The path and the text of each file of a new package, with placeholders such as `@NAME@`.
pub(crate) type Skeleton = &'static [(&'static str, &'static str)];

/// Builds a [`Skeleton`] from the `skeleton/` folder next to the calling file.
macro_rules! skeleton {
    ($($path:literal),* $(,)?) => {
        &[$(($path, include_str!(concat!("skeleton/", $path)))),*]
    };
}
pub(in crate::package) use skeleton;

/// Provides the texts that introduce a kind.
pub(crate) trait Presentation {
    fn labels(&self) -> Labels;

    /// Returns the smallest package of this kind that passes every rule.
    fn skeleton(&self) -> Skeleton;
}
