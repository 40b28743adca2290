//! The [`Format`] trait, which holds everything that differs between the kinds of package.
//!
//! A new kind is a variant of `Kind`, and a folder next to `helm/` that implements each role. The
//! compiler then points to the few matches on `Kind` that remain, such as the choice of a renderer.

mod distribution;
mod interface;
mod presentation;
mod reader;
mod reviewer;

pub(super) use distribution::OCI_PLAIN_LAYER;
pub(crate) use distribution::{Distribution, OCI_TITLE, OciArtifact};
pub(crate) use interface::{Contracts, Interface};
pub(super) use presentation::skeleton;
pub(crate) use presentation::{Labels, Presentation, Skeleton};
pub(crate) use reader::Reader;
pub(super) use reviewer::check_description;
pub(crate) use reviewer::{DependencyResolver, Example, Reviewer};

/// A kind of package, in all of its roles.
pub(crate) trait Format:
    Reader + Interface + Reviewer + Distribution + Presentation + Sync
{
}

impl<T: Reader + Interface + Reviewer + Distribution + Presentation + Sync> Format for T {}
