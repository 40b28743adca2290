//! The declarations of a KCL file: imports, schemas and aliases. Nothing is evaluated, and what is
//! not understood is skipped, so reading never fails.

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

#[derive(Debug, Default)]
pub(crate) struct File<'a> {
    pub(crate) imports: Vec<Import>,
    pub(crate) declarations: Vec<Declaration<'a>>,
}

#[derive(Debug)]
pub(crate) struct Import {
    /// With its leading dots, and without `$` escapes.
    pub(crate) path: String,
    /// What the file calls the package.
    pub(crate) name: String,
    /// Where the path starts, in bytes.
    pub(crate) offset: usize,
}

/// A schema, a mixin, a protocol or a type alias.
#[derive(Debug, Default)]
pub(crate) struct Declaration<'a> {
    pub(crate) name: String,
    pub(crate) line: u32,
    /// How many bytes of the file it takes.
    pub(crate) size: usize,
    /// What an alias stands for.
    pub(crate) aliased: Option<Annotation<'a>>,
    pub(crate) base: Option<String>,
    pub(crate) mixins: Vec<String>,
    pub(crate) comment: String,
    /// The text between the quotes, and the line that it starts on.
    pub(crate) docstring: Option<(&'a str, u32)>,
    pub(crate) deprecated: Option<String>,
    pub(crate) attributes: Vec<Attribute<'a>>,
    /// The names that are assigned under an `if`.
    pub(crate) conditional: Vec<String>,
    pub(crate) index: Option<Index<'a>>,
    /// Each line of the `check` block, as it is written.
    pub(crate) checks: Vec<&'a str>,
}

#[derive(Debug)]
pub(crate) struct Attribute<'a> {
    pub(crate) name: String,
    pub(crate) line: u32,
    /// Whether it has a `?`.
    pub(crate) optional: bool,
    /// `None` for a plain assignment.
    pub(crate) annotation: Option<Annotation<'a>>,
    pub(crate) default: Option<&'a str>,
    pub(crate) comment: String,
    pub(crate) deprecated: Option<String>,
}

/// An index signature, such as `[...str]: int`.
#[derive(Debug)]
pub(crate) struct Index<'a> {
    pub(crate) line: u32,
    pub(crate) value: Annotation<'a>,
}

/// A type, and how it is written.
#[derive(Debug)]
pub(crate) struct Annotation<'a> {
    pub(crate) text: &'a str,
    pub(crate) parsed: Type,
}
