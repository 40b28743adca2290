//! The client side of a registry: one interface to servers, git repositories, folders and bundles.

pub(crate) mod audit;
mod cache;
mod config;
mod error;
mod fetch;
mod load;
mod local;
mod location;
mod lock;
mod open;
mod paging;
mod registry;
mod remote;
mod selector;
mod subcharts;
mod trust;

pub(crate) use cache::user_folder;
pub(crate) use config::{Config, RegistryConfig};
pub(crate) use error::{ClientError, ClientResult};
pub(crate) use fetch::FetchPlan;
pub(crate) use load::{Purpose, fetch_package, read_package, reference_to};
pub(crate) use location::Location;
pub(crate) use lock::Lock;
pub(crate) use paging::collect_pages;
pub(crate) use registry::Registry;
pub(crate) use remote::RemoteRegistry;
pub(crate) use selector::RegistrySelector;
pub(crate) use subcharts::{MissingDependency, embed_from_registry, embed_from_workspace};
pub(crate) use trust::TrustedRegistry;
