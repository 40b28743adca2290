//! Parses the declarations in a KCL file: imports, schemas and aliases. Nothing is evaluated, and
//! unrecognized code is skipped, so parsing never fails.

pub mod bounds;
pub mod docstring;
mod lexer;
mod literal;
mod parser;
#[cfg(test)]
mod tests;
mod types;

pub use self::{
    literal::{instance, literal},
    parser::parse,
    types::Type,
};

/// The imports and declarations of one KCL file.
#[derive(Debug, Default)]
pub struct ParsedFile<'a> {
    pub imports: Vec<Import>,
    pub declarations: Vec<Declaration<'a>>,
}

#[derive(Debug)]
pub struct Import {
    /// The imported path, with its leading dots and without `$` escapes.
    pub path: String,
    /// The name by which the file refers to the package.
    pub name: String,
    /// The byte offset of the path.
    pub offset: usize,
}

/// A schema, a mixin, a protocol or a type alias.
#[derive(Debug, Default)]
pub struct Declaration<'a> {
    pub name: String,
    pub line: u32,
    /// The length of the declaration in bytes.
    pub size: usize,
    /// The target type, if this is an alias.
    pub aliased: Option<Annotation<'a>>,
    pub base: Option<String>,
    pub mixins: Vec<String>,
    pub comment: String,
    /// The text between the docstring's quotes, and the line on which it starts.
    pub docstring: Option<(&'a str, u32)>,
    pub deprecated: Option<String>,
    pub attributes: Vec<Attribute<'a>>,
    /// The names that are assigned under an `if`.
    pub conditional: Vec<String>,
    pub index_signature: Option<IndexSignature<'a>>,
    /// The source text of each line in the `check` block.
    pub checks: Vec<&'a str>,
}

#[derive(Debug)]
pub struct Attribute<'a> {
    pub name: String,
    pub line: u32,
    /// Whether the name is followed by `?`.
    pub optional: bool,
    /// This is `None` for a plain assignment.
    pub annotation: Option<Annotation<'a>>,
    pub default: Option<&'a str>,
    pub comment: String,
    pub deprecated: Option<String>,
}

/// An index signature, such as `[...str]: int`.
#[derive(Debug)]
pub struct IndexSignature<'a> {
    pub line: u32,
    pub value: Annotation<'a>,
}

/// A type annotation, with its source text.
#[derive(Debug)]
pub struct Annotation<'a> {
    pub text: &'a str,
    pub parsed: Type,
}
