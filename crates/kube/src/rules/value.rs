//! Small checks of one value or a few, which the rules are made of.

use std::collections::HashSet;
use std::ops::RangeInclusive;

use crate::node::Node;
use crate::problem::ProblemKind;
use crate::report::{Report, alternatives, quote};
use crate::syntax::{Syntax, parse_digits};

impl Report<'_> {
    /// Requires a value that is not empty, and returns whether there is one.
    pub(super) fn require(&mut self, node: Node) -> bool {
        if node.is_empty() {
            self.missing(node, "set it, because Kubernetes requires it");
        }
        !node.is_empty()
    }

    pub(super) fn require_fields(&mut self, node: Node, names: &[&str]) {
        for name in names {
            self.require(node.get(name));
        }
    }

    /// Checks a string that may not be empty.
    pub(super) fn required(&mut self, node: Node, syntax: Syntax) {
        if self.require(node) {
            self.optional(node, syntax);
        }
    }

    /// Checks a string unless it is empty.
    pub(super) fn optional(&mut self, node: Node, syntax: Syntax) {
        if node.text().is_some_and(|text| !syntax.allows(text)) {
            let (name, help) = syntax.description();
            self.invalid(node, format_args!("which is not a valid {name}"), help);
        }
    }

    /// Checks a string that may be absent, but not empty.
    pub(super) fn if_set(&mut self, node: Node, syntax: Syntax) {
        if node.is_set() {
            self.required(node, syntax);
        }
    }

    /// Checks `key`, which is the key of `node`.
    pub(super) fn key(&mut self, key: &str, node: Node, syntax: Syntax) {
        if !syntax.allows(key) {
            let kind = if key.is_empty() {
                ProblemKind::Missing
            } else {
                ProblemKind::Invalid
            };
            self.add(kind, node, "is not a valid key", syntax.description().1);
        }
    }

    /// Checks a string unless it is empty.
    pub(super) fn choice(&mut self, node: Node, choices: &[&str]) {
        if node.text().is_some_and(|text| !choices.contains(&text)) {
            self.not_a_choice(node, choices.iter().copied());
        }
    }

    pub(super) fn required_choice(&mut self, node: Node, choices: &[&str]) {
        if !choices.contains(&node.str()) {
            self.not_a_choice(node, choices.iter().copied());
        }
    }

    /// Refuses `""` in fields where it doesn't stand for the default.
    pub(super) fn not_blank(&mut self, node: Node, names: &[&str]) {
        for node in names.iter().filter_map(|name| node.get(name).present()) {
            if node.is_empty() {
                self.missing(node, "give it a value, or leave it out");
            }
        }
    }

    /// Checks a number if there is one.
    pub(super) fn between(&mut self, node: Node, range: RangeInclusive<i64>) {
        // Every field with a narrow range has 32 bits.
        let is_narrow = *range.end() < i32::MAX.into();
        let stored = if is_narrow { node.int32() } else { node.int() };
        if stored.is_some_and(|number| !range.contains(&number)) {
            let help = match range.into_inner() {
                (least, i64::MAX) => format!("use {least} or more"),
                (least, most) => format!("use a number from {least} to {most}"),
            };
            self.invalid(node, "which is out of range", help);
        }
    }

    pub(super) fn at_least(&mut self, node: Node, least: i64) {
        self.between(node, least..=i64::MAX);
    }

    pub(super) fn not_negative(&mut self, node: Node, names: &[&str]) {
        for name in names {
            self.at_least(node.get(name), 0);
        }
    }

    /// Requires a port's number or name.
    pub(super) fn port(&mut self, node: Node) {
        if self.require(node) {
            self.between(node, 1..=65535);
            self.optional(node, Syntax::PortName);
        }
    }

    /// Checks a count or a percentage of at most `most_percent`, and returns its number.
    pub(super) fn count_or_percentage(&mut self, node: Node, most_percent: u64) -> Option<u64> {
        let Some(text) = node.value().as_str() else {
            self.at_least(node, 0);
            return node.int()?.try_into().ok();
        };
        let percent = text.strip_suffix('%').and_then(parse_digits);
        match percent {
            None => self.invalid(
                node,
                "which is not a percentage",
                "use a number without quotes, or a percentage such as `25%`",
            ),
            Some(percent) if percent > most_percent => self.invalid(
                node,
                "which is too much",
                format_args!("use at most {most_percent}%"),
            ),
            Some(_) => {}
        }
        percent
    }

    /// Requires exactly one of the fields `names`.
    pub(super) fn exactly_one(&mut self, node: Node, names: &[&str]) {
        if self.at_most_one(node, names) == 0 {
            let help = format!("set {}", alternatives(names.iter().copied()));
            if node.is_empty() {
                self.missing(node, help);
            } else {
                self.add(
                    ProblemKind::Missing,
                    node,
                    "lacks one of the fields that it needs",
                    help,
                );
            }
        }
    }

    /// Refuses more than one of the fields `names`, and returns how many are set.
    pub(super) fn at_most_one(&mut self, node: Node, names: &[&str]) -> usize {
        let set = node
            .entries()
            .filter(|(name, child)| child.is_set() && names.contains(name));
        let mut first_two = set.clone();
        if let (Some((first, _)), Some((_, second))) = (first_two.next(), first_two.next()) {
            self.forbidden(second, format_args!("together with `{first}`"));
        }
        set.count()
    }

    /// Refuses a string that occurs twice among `nodes`.
    pub(super) fn unique<'n>(&mut self, nodes: impl Iterator<Item = Node<'n>>) {
        let mut seen = HashSet::new();
        for node in nodes {
            if node.text().is_some_and(|text| !seen.insert(text)) {
                self.repeated(node);
            }
        }
    }

    pub(super) fn repeated(&mut self, node: Node) {
        let predicate = format!("is {}, as in an earlier item", quote(node.value()));
        self.add(
            ProblemKind::Duplicate,
            node,
            predicate,
            "remove one of the items, or change it",
        );
    }

    /// Whether references between fields are worth checking. A misspelt field breaks them too.
    pub(super) fn follows_references(&self) -> bool {
        !self.is_full() && !self.has(ProblemKind::UnknownField)
    }
}
