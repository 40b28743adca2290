//! Names the files and folders that have a fixed meaning in a registry.

/// The registry's settings, in its root.
pub(crate) const SETTINGS_FILE: &str = "charthouse.yaml";
/// The folder that holds a registry's types.
pub(crate) const TYPES_FOLDER: &str = "types";
/// A type's configuration, in the type's folder.
pub(crate) const TYPE_CONFIG_FILE: &str = "type.yaml";
/// The folder that holds other publishers' charts.
pub(crate) const VENDOR_FOLDER: &str = "vendor";
