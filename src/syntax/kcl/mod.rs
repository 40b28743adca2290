//! Parses the declarations in a KCL file: imports, schemas and aliases. Nothing is evaluated, and
//! unrecognized code is skipped, so parsing never fails.

pub(crate) mod bounds;
pub(crate) mod docstring;
mod lexer;
mod literal;
mod parser;
#[cfg(test)]
mod tests;
mod types;

pub(crate) use self::{
    literal::{instance, literal},
    parser::parse,
    types::Type,
};

/// The imports and declarations of one KCL file.
#[derive(Debug, Default)]
pub(crate) struct ParsedFile<'a> {
    pub(crate) imports: Vec<Import>,
    pub(crate) declarations: Vec<Declaration<'a>>,
}

#[derive(Debug)]
pub(crate) struct Import {
    /// The imported path, with its leading dots and without `$` escapes.
    pub(crate) path: String,
    /// The name by which the file refers to the package.
    pub(crate) name: String,
    /// The byte offset of the path.
    pub(crate) offset: usize,
}

/// A schema, a mixin, a protocol or a type alias.
#[derive(Debug, Default)]
pub(crate) struct Declaration<'a> {
    pub(crate) name: String,
    pub(crate) line: u32,
    /// The length of the declaration in bytes.
    pub(crate) size: usize,
    /// The target type, if this is an alias.
    pub(crate) aliased: Option<Annotation<'a>>,
    pub(crate) base: Option<String>,
    pub(crate) mixins: Vec<String>,
    pub(crate) comment: String,
    /// The text between the docstring's quotes, and the line on which it starts.
    pub(crate) docstring: Option<(&'a str, u32)>,
    pub(crate) deprecated: Option<String>,
    pub(crate) attributes: Vec<Attribute<'a>>,
    /// The names that are assigned under an `if`.
    pub(crate) conditional: Vec<String>,
    pub(crate) index_signature: Option<IndexSignature<'a>>,
    /// The source text of each line in the `check` block.
    pub(crate) checks: Vec<&'a str>,
}

#[derive(Debug)]
pub(crate) struct Attribute<'a> {
    pub(crate) name: String,
    pub(crate) line: u32,
    /// Whether the name is followed by `?`.
    pub(crate) optional: bool,
    /// This is `None` for a plain assignment.
    pub(crate) annotation: Option<Annotation<'a>>,
    pub(crate) default: Option<&'a str>,
    pub(crate) comment: String,
    pub(crate) deprecated: Option<String>,
}

/// An index signature, such as `[...str]: int`.
#[derive(Debug)]
pub(crate) struct IndexSignature<'a> {
    pub(crate) line: u32,
    pub(crate) value: Annotation<'a>,
}

/// A type annotation, with its source text.
#[derive(Debug)]
pub(crate) struct Annotation<'a> {
    pub(crate) text: &'a str,
    pub(crate) parsed: Type,
}
