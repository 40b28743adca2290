//! The files and named templates of a chart, which all share one namespace.

use charthouse_core::suggest::nearest;
use foldhash::HashMap;

use crate::{
    ast::is_blank,
    error::RenderError,
    fault::{ErrorKind, Fault, Limit, excerpt},
    heap::Heap,
    parse::{OffsetError, Parser, unknown_function},
    site::{Site, Unit},
};

/// What the syntax tree and the parser need for one node or operand, at most.
const ITEM_BYTES: usize = 128;

#[derive(Default)]
pub struct TemplateSet<'a> {
    units: HashMap<&'a [u8], &'a Unit<'a>>,
}

pub(crate) enum ParseFailure<'a> {
    Limit(Limit),
    Syntax(Fault, Site<'a>),
}

impl From<Limit> for ParseFailure<'_> {
    fn from(limit: Limit) -> Self {
        Self::Limit(limit)
    }
}

/// A file that has been parsed once, and can be added to any number of sets.
pub struct ParsedFile<'a> {
    name: &'a str,
    whole: &'a Unit<'a>,
    named: Vec<&'a Unit<'a>>,
}

impl<'a> ParsedFile<'a> {
    pub fn new(heap: &Heap<'a>, name: &'a str, source: &'a [u8]) -> Result<Self, RenderError> {
        match parse(heap, Some(name), source) {
            Ok((whole, named)) => Ok(Self { name, whole, named }),
            Err(ParseFailure::Limit(limit)) => Err(limit.into()),
            Err(ParseFailure::Syntax(fault, site)) => {
                Err(RenderError::new(fault, site.frames(), None))
            }
        }
    }
}

impl<'a> TemplateSet<'a> {
    /// Parses a file, and adds it.
    pub fn add(
        &mut self,
        heap: &Heap<'a>,
        name: &'a str,
        source: &'a [u8],
    ) -> Result<(), RenderError> {
        self.add_parsed(&ParsedFile::new(heap, name, source)?);
        Ok(())
    }

    /// The file's templates replace earlier ones with the same names, unless they are blank.
    pub fn add_parsed(&mut self, file: &ParsedFile<'a>) {
        self.insert(file.name.as_bytes(), file.whole);
        file.named.iter().for_each(|unit| self.define(unit));
    }

    pub(crate) fn define(&mut self, unit: &'a Unit<'a>) {
        self.insert(unit.template.unwrap_or_default(), unit);
    }

    fn insert(&mut self, name: &'a [u8], unit: &'a Unit<'a>) {
        let known = self.units.entry(name).or_insert(unit);
        if !is_blank(unit.body) {
            *known = unit;
        }
    }

    pub(crate) fn get(&self, name: &[u8]) -> Option<&'a Unit<'a>> {
        self.units.get(name).copied()
    }

    pub(crate) fn not_found(&self, name: &[u8]) -> Fault {
        let name = excerpt(name);
        let mut known: Vec<_> = self
            .units
            .keys()
            .flat_map(|key| str::from_utf8(key))
            .collect();
        known.sort_unstable();
        let help = match nearest(&name, known) {
            Some(similar) => format!(
                "use `{}` if that is what you meant",
                excerpt(similar.as_bytes())
            ),
            None => "define it, or add the dependency that defines it".to_owned(),
        };
        Fault::new(format!("no template is named `{name}`"), help)
    }
}

/// Returns the unit for the whole text, and those that it defines.
pub(crate) fn parse<'a>(
    heap: &Heap<'a>,
    file: Option<&'a str>,
    source: &'a [u8],
) -> Result<(&'a Unit<'a>, Vec<&'a Unit<'a>>), ParseFailure<'a>> {
    let mut parser = Parser::new(heap.arena, source, heap.room() / ITEM_BYTES);
    let parsed = parser.file();
    heap.charge(parser.items * ITEM_BYTES)?;
    heap.step(20 + parser.items * 3 + (source.len() - parser.text_bytes) / 3)?;
    let unit = |template, body| {
        heap.store(Unit {
            file,
            source,
            template,
            body,
        })
    };
    let OffsetError {
        offset,
        message,
        help,
    } = match parsed {
        Ok(tree) if let Some(&(name, offset)) = tree.unknown_calls.first() => {
            unknown_function(name, offset)
        }
        Ok(tree) => {
            // Of a file's blank definitions of one name Go keeps the last, so that must come first.
            let named = (tree.definitions.iter().rev())
                .map(|defined| unit(Some(defined.name), defined.body));
            return Ok((unit(None, tree.body)?, named.collect::<Result<_, _>>()?));
        }
        Err(error) => error,
    };
    let site = Site {
        unit: unit(None, &[])?,
        offset,
        caller: None,
    };
    let fault = Fault::of_kind(ErrorKind::Syntax, message, help);
    Err(ParseFailure::Syntax(fault, site))
}
