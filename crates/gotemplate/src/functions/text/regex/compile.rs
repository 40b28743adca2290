//! Compiles patterns to automata, and keeps the most recent ones for the whole process.

use std::{
    collections::VecDeque,
    sync::{Arc, Mutex, PoisonError},
};

use charthouse_core::limits::{self, REGEX_BYTES};
use charthouse_syntax::schema::translate_pattern;
use regex_automata::nfa::thompson::{self, NFA, State};
use regex_syntax::{ast, hir::translate::TranslatorBuilder};

use super::syntax::Checker;
use crate::{fault::Fault, heap::Heap};

const CACHE_ENTRIES: usize = 64;
const CACHE_ENTRY_BYTES: usize = 64 * 1024;

static CACHE: Mutex<VecDeque<Arc<Program>>> = Mutex::new(VecDeque::new());

pub(super) struct Program {
    pattern: Vec<u8>,
    for_ascii: bool,
    /// What compiling cost. Each rendering is charged this once, so that the cache can't change a result.
    steps: usize,
    pub(super) nfa: NFA,
    /// For each state, how many earlier states offer a choice. The last number counts them all.
    pub(super) choices_before: Vec<usize>,
}

/// With `for_ascii` the program suits only ASCII text, and is much quicker to build. The inner
/// error is the reason why the pattern is invalid.
pub(super) fn compile(
    heap: &Heap<'_>,
    pattern: &[u8],
    for_ascii: bool,
) -> Result<Result<Arc<Program>, String>, Fault> {
    let key = [pattern, &[for_ascii.into()]].concat();
    heap.step(8)?;
    let known = heap.patterns.borrow().get(&key).cloned();
    if let Some(Ok(program)) = known.map(Arc::downcast) {
        return Ok(Ok(program));
    }
    let compiled = compile_once(heap, pattern, for_ascii)?;
    if let Ok(program) = &compiled {
        heap.patterns.borrow_mut().insert(key, program.clone());
    }
    Ok(compiled)
}

fn compile_once(
    heap: &Heap<'_>,
    pattern: &[u8],
    for_ascii: bool,
) -> Result<Result<Arc<Program>, String>, Fault> {
    let cache = || CACHE.lock().unwrap_or_else(PoisonError::into_inner);
    let fits =
        |program: &&Arc<Program>| program.for_ascii == for_ascii && program.pattern == pattern;
    let cached = cache().iter().find(fits).cloned();
    if let Some(program) = cached {
        heap.step(program.steps)?;
        return Ok(Ok(program));
    }
    let built = build(heap, pattern, for_ascii)?.map(Arc::new);
    if let Ok(program) = &built
        && program.nfa.memory_usage() + pattern.len() <= CACHE_ENTRY_BYTES
    {
        let mut cache = cache();
        cache.truncate(CACHE_ENTRIES - 1);
        cache.push_front(Arc::clone(program));
    }
    Ok(built)
}

/// Returns the cost of parsing. Merging the members of a class takes quadratic time.
fn parsing_steps(length: usize) -> usize {
    length.saturating_mul(15 + length / 64).saturating_add(100)
}

fn build(
    heap: &Heap<'_>,
    pattern: &[u8],
    for_ascii: bool,
) -> Result<Result<Program, String>, Fault> {
    let steps_before = heap.steps_used();
    heap.step(parsing_steps(pattern.len()))?;
    let Ok(source) = str::from_utf8(pattern).map(translate_pattern) else {
        return Ok(Err("it is not UTF-8".to_owned()));
    };
    let tree = match ast::parse::Parser::new().parse(&source) {
        Ok(tree) => tree,
        Err(error) => return Ok(Err(error.kind().to_string())),
    };
    let class_steps = match ast::visit(&tree, Checker::default()) {
        Ok(steps) => steps,
        Err(reason) => return Ok(Err(reason.to_owned())),
    };
    let translate = |unicode| {
        let mut translator = TranslatorBuilder::new()
            .unicode(unicode)
            .utf8(false)
            .build();
        translator.translate(&source, &tree)
    };
    // Only Unicode's rules know that some other letters are case variants of `k` and `s`.
    let is_simple = for_ascii && source.is_ascii() && !source.contains(r"\x{");
    let translated = match is_simple.then(|| translate(false)) {
        Some(Ok(translated)) => Ok(translated),
        _ => {
            // The compiler also sets up large tables for a Unicode class.
            heap.step(class_steps + 2000)?;
            translate(true)
        }
    };
    let translated = match translated {
        Ok(translated) => translated,
        Err(error) => return Ok(Err(error.kind().to_string())),
    };
    let config = thompson::Config::new()
        .utf8(false)
        .nfa_size_limit(Some(REGEX_BYTES));
    let nfa = NFA::compiler()
        .configure(config)
        .build_from_hir(&translated)
        .map_err(|_| too_large())?;
    heap.step(nfa.memory_usage() / 2)?;
    let mut choices_before = vec![0];
    choices_before.extend(nfa.states().iter().scan(0, |count, state| {
        *count += usize::from(matches!(
            state,
            State::Union { .. } | State::BinaryUnion { .. }
        ));
        Some(*count)
    }));
    Ok(Ok(Program {
        pattern: pattern.to_vec(),
        for_ascii,
        steps: heap.steps_used() - steps_before,
        nfa,
        choices_before,
    }))
}

fn too_large() -> Fault {
    let limit = limits::format_size(REGEX_BYTES);
    let message = format!("the pattern compiles to more than the limit of {limit}");
    Fault::new(message, "use smaller repetition counts").for_argument(0)
}

#[cfg(test)]
mod tests {
    use bumpalo::Bump;

    use super::*;

    #[test]
    fn the_cache_is_bounded_and_does_not_change_the_charge() {
        let compile = |pattern: &str| {
            let arena = Bump::new();
            let heap = Heap::new(&arena);
            let program = compile(&heap, pattern.as_bytes(), false).unwrap().unwrap();
            (program, heap.steps_used())
        };
        let (first, second) = (compile("^[^a]+$"), compile("^[^a]+$"));
        assert!(Arc::ptr_eq(&first.0, &second.0));
        assert_eq!(first.1, second.1);
        (0..CACHE_ENTRIES).for_each(|number| _ = compile(&number.to_string()));
        assert!(!Arc::ptr_eq(&first.0, &compile("^[^a]+$").0));
    }
}
