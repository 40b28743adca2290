//! An upper bound on the depth of an expression's tree, told from its tokens.
//!
//! The Jinja and Python parsers build, walk and drop their trees recursively, and a chain such as
//! `a + b + …` is as deep as it is long. So it is measured before they see it.

use super::{SyntaxError, text};
use crate::domain::limits;

#[derive(Clone, Copy)]
pub(super) enum Token {
    Open,
    Close,
    /// Ends an item: the next is its sibling.
    Comma,
    Operator,
    /// An operator whose operand may hold commas, as `lambda` does.
    Prefix,
}

/// What is inside one pair of brackets.
#[derive(Clone, Copy, Default)]
struct Level {
    /// The depth at which the current item starts, and that which its operators have reached.
    start: usize,
    reached: usize,
    /// The height of the tallest closed brackets in the current item.
    below: usize,
    deepest: usize,
}

#[derive(Default)]
pub(super) struct Gauge {
    level: Level,
    outer: Vec<Level>,
}

impl Gauge {
    /// Takes the next token, and tells whether the expression is still within the limit.
    pub(super) fn admits(&mut self, token: Token) -> bool {
        let level = &mut self.level;
        match token {
            Token::Open => {
                level.reached += 1;
                self.outer.push(*level);
                (level.start, level.below, level.deepest) = (level.reached, 0, 0);
            }
            Token::Close => {
                if let Some(mut outer) = self.outer.pop() {
                    outer.below = outer.below.max(level.deepest - outer.reached);
                    *level = outer;
                }
            }
            Token::Comma => (level.reached, level.below) = (level.start, 0),
            Token::Operator => level.reached += 1,
            Token::Prefix => {
                level.reached += 1;
                level.start = level.reached;
            }
        }
        level.deepest = level.deepest.max(level.reached + level.below);
        level.deepest <= limits::EXPRESSION_DEPTH
    }

    pub(super) fn is_in_brackets(&self) -> bool {
        !self.outer.is_empty()
    }
}

pub(super) fn too_deep(source: &str, offset: Option<usize>) -> SyntaxError {
    SyntaxError {
        at: offset.map(|offset| text::position(source, offset)),
        message: format!(
            "more than {} operators, brackets or branches are chained or nested",
            limits::EXPRESSION_DEPTH
        ),
        help: "split it into several statements".to_owned(),
    }
}
