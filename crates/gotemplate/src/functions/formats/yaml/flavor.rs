//! Helm's two ways of writing YAML.

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Flavor {
    /// `toYaml` writes what JSON has for the value. It folds long lines, and doesn't indent a list
    /// below its key.
    Standard,
    /// `toYamlPretty` writes the value itself.
    Pretty,
}
