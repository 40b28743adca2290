//! The client side of a registry: one interface to servers, git repositories, folders and bundles.

pub(crate) mod audit;
mod cache;
mod config;
mod error;
mod fetch;
mod local;
mod location;
mod lock;
mod open;
mod operand;
mod paging;
mod registry;
mod remote;
mod selector;

pub(crate) use cache::user_folder;
pub(crate) use config::{Config, RegistryConfig};
pub(crate) use error::{ClientError, ClientResult};
pub(crate) use fetch::FetchPlan;
pub(crate) use location::Location;
pub(crate) use lock::Lock;
pub(crate) use operand::Operand;
pub(crate) use paging::collect_pages;
pub(crate) use registry::Registry;
pub(crate) use remote::RemoteRegistry;
pub(crate) use selector::RegistrySelector;
