//! Tracks template variables, which can shadow each other and go out of scope with their block.

use std::collections::HashMap;

/// The variables in scope, each with a value of type `T`. A lookup takes constant time.
pub(crate) struct Scope<'a, T> {
    values: HashMap<&'a str, Vec<T>>,
    declared: Vec<&'a str>,
}

impl<'a, T> Scope<'a, T> {
    /// Creates the scope at the start of a template, where only `$` exists.
    pub(crate) fn new(context: T) -> Self {
        Self {
            values: HashMap::from([("$", vec![context])]),
            declared: Vec::new(),
        }
    }

    pub(crate) fn declare(&mut self, name: &'a str, value: T) {
        self.values.entry(name).or_default().push(value);
        self.declared.push(name);
    }

    pub(crate) fn find(&mut self, name: &str) -> Option<&mut T> {
        self.values.get_mut(name)?.last_mut()
    }

    pub(crate) fn names(&self) -> impl Iterator<Item = &'a str> {
        self.declared.iter().copied()
    }

    /// Returns a checkpoint that [`Self::unwind`] can restore.
    pub(crate) fn mark(&self) -> usize {
        self.declared.len()
    }

    pub(crate) fn unwind(&mut self, mark: usize) {
        for name in self.declared.drain(mark..) {
            if let Some(values) = self.values.get_mut(name) {
                values.pop();
            }
        }
    }
}
