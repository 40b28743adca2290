//! Parses YAML.

use charthouse_syntax::yaml::{self, Dialect};

use super::parsed::{Cost, Parsed};
use crate::{fault::Limit, heap::Heap};

const COST: Cost = Cost {
    per_call: 50,
    per_4_bytes: 1,
    per_value: 15,
    separators: yaml::SEPARATORS,
};
/// What YAML outside the common subset costs in addition.
const FULL_PARSER_COST: Cost = Cost {
    per_4_bytes: 2,
    ..COST
};

pub(super) fn parse<'a>(heap: &Heap<'a>, text: &[u8]) -> Result<Parsed<'a>, Limit> {
    let paid_values = COST.charge(heap, text)?;
    let invalid = |why: &str| Ok(Err(format!("error converting YAML to JSON: yaml: {why}")));
    let Ok(text) = str::from_utf8(text) else {
        return invalid("invalid leading UTF-8 octet");
    };
    if !yaml::is_simple(text) {
        FULL_PARSER_COST.charge(heap, text.as_bytes())?;
    }
    // Aliases add to the work, even if an error follows them.
    let (document, size) = yaml::parse_measured(text, Dialect::Helm);
    heap.step(size.values.saturating_sub(paid_values) * 2 * COST.per_value)?;
    heap.scan(size.bytes)?;
    let error = match document {
        Ok(document) => return heap.document(&document.value).map(Ok),
        Err(error) => error,
    };
    match (error.message, error.position) {
        // Helm reads these documents, so the template must not continue with an error.
        (message, _) if message.starts_with("aliases expand") => Err(Limit::Memory),
        (message, _) if message.starts_with("values are nested deeper") => Err(Limit::ValueDepth),
        (message, Some(at)) => invalid(&format!("line {}: {message}", at.line)),
        (message, None) => invalid(&message),
    }
}
