//! The values of CSS properties: their variables, lengths and colours.

use std::collections::HashMap;
use std::rc::Rc;

use cssparser::{ParseError, Parser, ToCss, Token};
use cssparser_color::{Color, hsl_to_rgb};

/// No longer value hides anything.
const MAX_BYTES: usize = 300;
/// Variables may name each other in a circle.
const MAX_SUBSTITUTIONS: usize = 16;

/// An element's custom properties.
#[derive(Default)]
pub(super) struct Variables {
    pub(super) own: HashMap<Rc<str>, Rc<str>>,
    pub(super) inherited: Option<Rc<Variables>>,
}

impl Variables {
    fn get(&self, name: &str) -> Option<&str> {
        let mut scopes = std::iter::successors(Some(self), |scope| scope.inherited.as_deref());
        scopes.find_map(|scope| scope.own.get(name)).map(|value| &**value)
    }

    /// In small letters, and with no escape, comment or variable. It is empty if it is not known.
    pub(super) fn resolve(&self, value: &str) -> String {
        let mut resolved = Resolved { variables: self, text: String::new(), substitutions: 0 };
        match resolved.add_text(value) {
            Ok(()) => resolved.text.trim().to_lowercase(),
            Err(_) => String::new(),
        }
    }
}

struct Resolved<'a> {
    variables: &'a Variables,
    text: String,
    substitutions: usize,
}

impl Resolved<'_> {
    fn add_text(&mut self, value: &str) -> Result<(), ParseError<()>> {
        self.add(&mut Parser::new(value))
    }

    fn add(&mut self, input: &mut Parser) -> Result<(), ParseError<()>> {
        while let Ok(token) = input.next_including_whitespace().cloned() {
            match &token {
                Token::Function(name) if name.eq_ignore_ascii_case("var") => {
                    input.parse_nested_block(|inner| self.add_variable(inner))?
                }
                Token::Function(_) | Token::ParenthesisBlock => {
                    self.text += &token.to_css_string();
                    input.parse_nested_block(|inner| self.add(inner))?;
                    self.text.push(')');
                }
                _ => self.text += &token.to_css_string(),
            }
            if self.text.len() > MAX_BYTES {
                return Err(ParseError::unexpected_token());
            }
        }
        Ok(())
    }

    fn add_variable(&mut self, input: &mut Parser) -> Result<(), ParseError<()>> {
        self.substitutions += 1;
        if self.substitutions > MAX_SUBSTITUTIONS {
            return Err(ParseError::unexpected_token());
        }
        let Some(value) = self.variables.get(input.expect_ident()?) else {
            input.expect_comma()?;
            return self.add(input);
        };
        while input.next().is_ok() {}
        self.add_text(value)
    }
}

pub(super) fn pixels(length: &str) -> Option<f32> {
    match *Parser::new(length).next().ok()? {
        Token::Number { value, .. } => Some(value),
        Token::Percentage { unit_value, .. } => Some(unit_value * 100.0),
        Token::Dimension { value, ref unit, .. } if matches!(&**unit, "px" | "pt") => Some(value),
        Token::Dimension { value, .. } => Some(value * 16.0),
        _ => None,
    }
}

pub(super) fn fraction(value: &str) -> Option<f32> {
    pixels(value).map(|number| if value.ends_with('%') { number / 100.0 } else { number })
}

#[derive(Clone, Copy)]
pub(super) enum Colour {
    Clear,
    Solid([u8; 3]),
}

impl Colour {
    pub(super) const WHITE: Self = Self::Solid([255; 3]);

    /// `None` for a picture, or for a colour through which something else shows.
    pub(super) fn of(value: &str) -> Option<Self> {
        let mut input = Parser::new(value);
        let (channels, alpha) = match input.parse_entirely(Color::parse).ok()? {
            Color::Rgba(colour) => ([colour.red, colour.green, colour.blue], colour.alpha),
            Color::Hsl(colour) => {
                let (red, green, blue) =
                    hsl_to_rgb(colour.hue? / 360.0, colour.saturation?, colour.lightness?);
                ([red, green, blue].map(|channel| (channel * 255.0) as u8), colour.alpha?)
            }
            _ => return None,
        };
        match alpha {
            ..0.05 => Some(Self::Clear),
            0.95.. => Some(Self::Solid(channels)),
            _ => None,
        }
    }

    pub(super) fn is_unseen_on(self, background: Option<Self>) -> bool {
        match (self, background) {
            (Self::Clear, _) => true,
            (Self::Solid(ink), Some(Self::Solid(paper))) => {
                ink.iter().zip(paper).all(|(ink, paper)| ink.abs_diff(paper) < 16)
            }
            _ => false,
        }
    }
}
