//! Computes an upper bound on the depth of an expression's syntax tree from its tokens.
//!
//! The Jinja and Python parsers build, walk and drop their trees recursively, and a chain such as
//! `a + b + …` is as deep as it is long. Measuring the depth before parsing prevents a stack
//! overflow.

use charthouse_core::limits;

use crate::{SyntaxError, text};

/// The role that a token has in the shape of the tree.
#[derive(Clone, Copy)]
pub(crate) enum Token {
    Open,
    Close,
    /// A comma ends an item, and the next item is its sibling.
    Comma,
    Operator,
    /// An operator whose operand may contain commas, such as `lambda`.
    Prefix,
}

/// The depths inside one pair of brackets.
#[derive(Clone, Copy, Default)]
struct BracketLevel {
    /// The depth at which the current item starts. Its operators have brought it to `reached`.
    start: usize,
    reached: usize,
    /// The height of the tallest bracketed subexpression that has ended in the current item.
    child_height: usize,
    max_depth: usize,
}

/// Tracks the depth of one expression as its tokens are read.
#[derive(Default)]
pub(crate) struct DepthTracker {
    level: BracketLevel,
    outer: Vec<BracketLevel>,
}

impl DepthTracker {
    /// Records the next token, and returns whether the expression is still within the limit.
    pub(crate) fn record(&mut self, token: Token) -> bool {
        let level = &mut self.level;
        match token {
            Token::Open => {
                level.reached += 1;
                self.outer.push(*level);
                (level.start, level.child_height, level.max_depth) = (level.reached, 0, 0);
            }
            Token::Close => {
                if let Some(mut outer) = self.outer.pop() {
                    outer.child_height = outer.child_height.max(level.max_depth - outer.reached);
                    *level = outer;
                }
            }
            Token::Comma => (level.reached, level.child_height) = (level.start, 0),
            Token::Operator => level.reached += 1,
            Token::Prefix => {
                level.reached += 1;
                level.start = level.reached;
            }
        }
        level.max_depth = level.max_depth.max(level.reached + level.child_height);
        level.max_depth <= limits::EXPRESSION_DEPTH
    }

    pub(crate) fn is_in_brackets(&self) -> bool {
        !self.outer.is_empty()
    }
}

pub(crate) fn too_deep(source: &str, offset: Option<usize>) -> SyntaxError {
    SyntaxError {
        position: offset.map(|offset| text::position(source, offset)),
        message: format!(
            "more than {} operators, brackets or branches are chained or nested",
            limits::EXPRESSION_DEPTH
        ),
        help: "split it into several statements".to_owned(),
    }
}
