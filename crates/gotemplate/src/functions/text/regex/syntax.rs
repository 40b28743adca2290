//! Rejects what `regex-syntax` accepts but RE2 doesn't, and estimates the cost of the classes.

use regex_syntax::ast::{
    Ast, ClassSetItem, ClassUnicode, ClassUnicodeKind, Flag, Flags, FlagsItemKind, GroupKind,
    Repetition, RepetitionKind, RepetitionRange, Visitor,
};

/// RE2's limit on a count, and on the product of nested counts.
const MAX_REPETITIONS: u32 = 1000;
/// The cost of copying and merging the table of a class such as `\pL`.
const STEPS_PER_TABLE: usize = 2000;

/// Visits a pattern, and finishes with the steps that it takes to build its Unicode classes.
#[derive(Default)]
pub(super) struct Checker {
    /// For each enclosing repetition, how many copies of its operand there are in all.
    copies: Vec<u32>,
    tables: usize,
    ignores_case: bool,
    /// Ignoring case takes a lookup for each character in a class.
    class_characters: usize,
}

impl Checker {
    fn flags(&mut self, flags: &Flags) -> Result<(), &'static str> {
        for item in &flags.items {
            match item.kind {
                FlagsItemKind::Flag(Flag::CaseInsensitive) => self.ignores_case = true,
                // The translator itself writes `(?-u:\b)`.
                FlagsItemKind::Flag(Flag::Unicode)
                    if flags.flag_state(Flag::Unicode) == Some(false) => {}
                FlagsItemKind::Flag(Flag::Unicode | Flag::CRLF | Flag::IgnoreWhitespace) => {
                    return Err("the only flags are `i`, `m`, `s` and `U`");
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn repetition(&mut self, repetition: &Repetition) -> Result<(), &'static str> {
        if matches!(*repetition.ast, Ast::Repetition(_)) {
            return Err("one repetition operator follows another");
        }
        let count = match repetition.op.kind {
            RepetitionKind::Range(
                RepetitionRange::Exactly(count)
                | RepetitionRange::AtLeast(count)
                | RepetitionRange::Bounded(_, count),
            ) => count.max(1),
            _ => 1,
        };
        let copies = count.saturating_mul(self.copies.last().copied().unwrap_or(1));
        if copies > MAX_REPETITIONS {
            return Err("it repeats something more than 1000 times");
        }
        self.copies.push(copies);
        Ok(())
    }

    fn table(&mut self, class: &ClassUnicode) -> Result<(), &'static str> {
        if let ClassUnicodeKind::NamedValue { .. } = class.kind {
            return Err("a Unicode class takes only the name of a category or a script");
        }
        self.tables += 1;
        self.class_characters += char::MAX as usize;
        Ok(())
    }
}

impl Visitor for Checker {
    type Output = usize;
    type Err = &'static str;

    fn finish(self) -> Result<usize, Self::Err> {
        let lookups = if self.ignores_case {
            self.class_characters
        } else {
            0
        };
        Ok(self.tables * STEPS_PER_TABLE + lookups / 2)
    }

    fn visit_pre(&mut self, ast: &Ast) -> Result<(), Self::Err> {
        match ast {
            Ast::Flags(set) if set.flags.flag_state(Flag::Unicode).is_some() => {
                Err("there is no flag `u`")
            }
            Ast::Flags(set) => self.flags(&set.flags),
            Ast::Group(group) => match &group.kind {
                GroupKind::NonCapturing(flags) => self.flags(flags),
                GroupKind::CaptureName { name, .. }
                    if !name
                        .name
                        .bytes()
                        .all(|byte| byte.is_ascii_alphanumeric() || byte == b'_') =>
                {
                    Err("a group's name may contain only letters, digits and `_`")
                }
                _ => Ok(()),
            },
            Ast::Repetition(repetition) => self.repetition(repetition),
            Ast::ClassUnicode(class) => self.table(class),
            _ => Ok(()),
        }
    }

    fn visit_post(&mut self, ast: &Ast) -> Result<(), Self::Err> {
        if let Ast::Repetition(_) = ast {
            self.copies.pop();
        }
        Ok(())
    }

    fn visit_class_set_item_pre(&mut self, item: &ClassSetItem) -> Result<(), Self::Err> {
        self.class_characters += match item {
            ClassSetItem::Unicode(class) => return self.table(class),
            ClassSetItem::Range(range) => (range.end.c as usize).abs_diff(range.start.c as usize),
            ClassSetItem::Bracketed(class) if class.negated => char::MAX as usize,
            ClassSetItem::Ascii(class) if class.negated => char::MAX as usize,
            _ => 0,
        };
        Ok(())
    }
}
