//! Checks the syntax of Python templates.

use ruff_python_ast::token::TokenKind;
use ruff_python_parser::{Mode, lexer};

use crate::{
    SyntaxError,
    depth::{self, DepthTracker, Token},
    text,
};

pub fn check(source: &str) -> Result<(), SyntaxError> {
    check_depth(source)?;
    let Err(error) = ruff_python_parser::parse_module(source) else {
        return Ok(());
    };
    let offset = error.location.start().to_usize();
    let before = source.get(..offset).unwrap_or_default();
    let cause = match before.split_whitespace().next_back() {
        Some("print") => "`print` without parentheses is Python 2".to_owned(),
        _ => error.error.to_string(),
    };
    Err(SyntaxError {
        position: Some(text::position(source, offset)),
        message: format!("this is not Python 3: {cause}"),
        help: "correct it, or waive `python-syntax` if the template is Python 2".to_owned(),
    })
}

fn check_depth(source: &str) -> Result<(), SyntaxError> {
    let mut lexer = lexer::lex(source, Mode::Module);
    let mut tracker = DepthTracker::default();
    loop {
        let token = match lexer.next_token() {
            TokenKind::EndOfFile => return Ok(()),
            TokenKind::Newline => {
                tracker = DepthTracker::default();
                continue;
            }
            TokenKind::Lpar | TokenKind::Lsqb | TokenKind::Lbrace => Token::Open,
            TokenKind::Rpar | TokenKind::Rsqb | TokenKind::Rbrace => Token::Close,
            TokenKind::Comma => Token::Comma,
            TokenKind::Lambda | TokenKind::Yield => Token::Prefix,
            kind if kind.is_operator() || kind.is_keyword() => Token::Operator,
            _ => continue,
        };
        if !tracker.record(token) {
            // The lexer does not expose its position.
            return Err(depth::too_deep(source, None));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::check;

    #[test]
    fn rejects_expressions_that_would_overflow_the_stack() {
        for link in ["(", "[", "-", "a+", "a.", "a()", "lambda a,b:", "yield a,"] {
            let error = check(&format!("{}a", link.repeat(100_000))).unwrap_err();
            assert!(error.message.contains("chained or nested"), "{link}");
        }
        let chains = format!(
            "{}a{}",
            "(".repeat(100),
            format!("{})", "+a".repeat(100)).repeat(100)
        );
        assert!(check(&chains).is_err());
    }

    #[test]
    fn accepts_long_but_flat_code() {
        assert_eq!(
            check(&format!("a = [{}]", "{1: -b.c()},".repeat(5000))),
            Ok(())
        );
        assert_eq!(check(&"a = b + c\n".repeat(5000)), Ok(()));
    }

    #[test]
    fn reports_the_python_2_print_statement() {
        assert!(check("print 'a'").unwrap_err().message.contains("Python 2"));
    }
}
