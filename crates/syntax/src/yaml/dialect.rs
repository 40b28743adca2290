//! The variants of YAML that the parser supports.

/// The YAML implementation whose behaviour to follow.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    /// `sigs.k8s.io/yaml`: YAML 1.1 booleans, Go's number syntax, and `<<` applied in order.
    Helm,
    /// PyYAML's YAML 1.1, except that dates stay strings.
    Python,
    /// The YAML 1.2 core schema, with unique keys that keep their source text.
    Core,
}
