//! Tests the web pages.

mod basics;
mod browser;
mod errors;
mod history;
mod home;
mod installs;
mod models;
mod navigation;
mod parameters;
mod problems;
mod readme;
mod search;
mod source;
mod trying;
mod upgrade;
mod upgrade_advice;
mod usage;

const BACKUP_CRD: &str = "apiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\n\
    metadata: {name: backups.example.com}\nspec:\n  group: example.com\n  scope: Namespaced\n  \
    names: {kind: Backup, plural: backups}\n  versions:\n  - {name: v1, served: true, \
    storage: true, schema: {openAPIV3Schema: {type: object}}}\n";
