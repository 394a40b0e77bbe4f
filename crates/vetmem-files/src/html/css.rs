//! The rules of a page's style sheets that bear on whether text can be seen. `cssparser` and
//! `selectors` read them, as they do for Firefox.

use std::collections::{BTreeMap, HashMap};
use std::rc::Rc;

use cssparser::{
    AtRuleParser, CowRcStr, DeclarationParser, Delimiter, ParseError, Parser, ParserState,
    QualifiedRuleParser, RuleBodyItemParser, RuleBodyParser, StyleSheetParser, Token,
    parse_important,
};
use scraper::selector::Simple;
use selectors::SelectorList;
use selectors::parser::{ParseRelative, Selector, SelectorParseErrorKind};

use super::media::{self, Question};

/// The starts of the properties that can hide or show text.
const TELLING: [&str; 24] = [
    "--",
    "-webkit-background-clip",
    "animation",
    "background",
    "clip",
    "transform",
    "scale",
    "color",
    "display",
    "font",
    "height",
    "left",
    "margin-left",
    "max-height",
    "max-width",
    "opacity",
    "overflow",
    "right",
    "text-indent",
    "top",
    "transition",
    "visibility",
    "width",
    "content-visibility",
];
/// A picture may be written out in a value.
const MAX_VALUE_BYTES: usize = 1000;
const UNLAYERED: usize = usize::MAX;

/// Values as they are written, by their property and whether they are important.
pub(super) type Declarations = BTreeMap<(Rc<str>, bool), Rc<str>>;

pub(super) struct Rule {
    pub(super) selector: Selector<Simple>,
    /// The selector's length, with each `&` written out.
    pub(super) bytes: usize,
    pub(super) layer: usize,
    pub(super) declarations: Rc<Declarations>,
}

#[derive(Default)]
pub(super) struct Sheets {
    /// In the order of writing.
    pub(super) rules: Vec<Rule>,
    layers: HashMap<String, usize>,
}

impl Sheets {
    pub(super) fn add(&mut self, css: &str) {
        let mut top = Block {
            sheets: self,
            selectors: &[],
            layer: UNLAYERED,
            declarations: Declarations::new(),
        };
        // As in a browser, a rule with a fault is passed over.
        StyleSheetParser::new(&mut Parser::new(css), &mut top).for_each(drop);
    }

    fn layer(&mut self, name: &str) -> usize {
        let next = self.layers.len();
        *self.layers.entry(name.into()).or_insert(next)
    }
}

/// Those of a `style` attribute.
pub(super) fn declarations(css: &str) -> Declarations {
    let mut block = Block {
        sheets: &mut Sheets::default(),
        selectors: &[],
        layer: UNLAYERED,
        declarations: Declarations::new(),
    };
    RuleBodyParser::new(&mut Parser::new(css), &mut block).for_each(drop);
    block.declarations
}

/// Each with its length, as in [`Rule::bytes`].
type Selectors = [(Selector<Simple>, usize)];
type Parsed<T> = Result<T, ParseError<()>>;

/// A sheet, or what is between two braces in it.
struct Block<'a> {
    sheets: &'a mut Sheets,
    /// Those of the rule that it is in.
    selectors: &'a Selectors,
    layer: usize,
    declarations: Declarations,
}

impl Block<'_> {
    fn read_inner(&mut self, selectors: &Selectors, layer: usize, input: &mut Parser) {
        self.end_rule();
        let mut inner =
            Block { sheets: self.sheets, selectors, layer, declarations: Declarations::new() };
        RuleBodyParser::new(input, &mut inner).for_each(drop);
        inner.end_rule();
    }

    fn end_rule(&mut self) {
        if self.declarations.is_empty() || self.sheets.rules.len() > crate::limits::STYLE_RULES.most
        {
            return;
        }
        let declarations = Rc::new(std::mem::take(&mut self.declarations));
        for (selector, bytes) in self.selectors.iter().cloned() {
            self.sheets.rules.push(Rule {
                selector,
                bytes,
                layer: self.layer,
                declarations: declarations.clone(),
            });
        }
    }
}

impl<'i> DeclarationParser<'i> for Block<'_> {
    type Declaration = ();
    type Error = ();

    fn parse_value(
        &mut self,
        name: CowRcStr<'i>,
        input: &mut Parser<'i>,
        _: &ParserState,
    ) -> Parsed<()> {
        let is_variable = name.starts_with("--");
        let start = input.position();
        input.parse_until_before(Delimiter::Bang, |value| {
            while let Ok(token) = value.next() {
                // Then it is a nested rule, such as `li:first-child { … }`.
                if *token == Token::CurlyBracketBlock && !is_variable {
                    return Err(ParseError::unexpected_token());
                }
            }
            Ok(())
        })?;
        let value = input.slice_from(start).trim();
        let is_important = input.try_parse(parse_important).is_ok();
        input.expect_exhausted()?;
        let property = if is_variable { name.to_string() } else { name.to_ascii_lowercase() };
        if TELLING.iter().any(|start| property.starts_with(start)) {
            let value = if value.len() > MAX_VALUE_BYTES { "" } else { value };
            self.declarations.insert((property.into(), is_important), value.into());
        }
        Ok(())
    }
}

impl<'i> QualifiedRuleParser<'i> for Block<'_> {
    type Prelude = Vec<(Selector<Simple>, usize)>;
    type QualifiedRule = ();
    type Error = ();

    /// Each selector alone, as one that is not known here, such as `a:hover`, must not undo the rest.
    fn parse_prelude(&mut self, input: &mut Parser<'i>) -> Parsed<Self::Prelude> {
        let parent = (!self.selectors.is_empty()).then(|| {
            SelectorList::from_iter(self.selectors.iter().map(|(selector, _)| selector.clone()))
        });
        let parent_bytes =
            self.selectors.iter().fold(0, |sum, (_, bytes)| bytes.saturating_add(sum));
        let relative = if parent.is_some() { ParseRelative::ForNesting } else { ParseRelative::No };
        Ok(input.parse_comma_separated_ignoring_errors(|one| {
            let start = one.position();
            let list = SelectorList::parse(&Dialect, one, relative)?;
            let text = one.slice_from(start);
            let copies = text.matches('&').count().max(1);
            let bytes = parent_bytes.saturating_mul(copies).saturating_add(text.len());
            let list =
                parent.as_ref().map_or(list.clone(), |parent| list.replace_parent_selector(parent));
            Ok::<_, ParseError<SelectorParseErrorKind>>((list.slice()[0].clone(), bytes))
        }))
    }

    fn parse_block(
        &mut self,
        selectors: Self::Prelude,
        _: &ParserState,
        input: &mut Parser<'i>,
    ) -> Parsed<()> {
        if selectors.is_empty() {
            return Err(ParseError::unexpected_token());
        }
        self.read_inner(&selectors, self.layer, input);
        Ok(())
    }
}

impl<'i> AtRuleParser<'i> for Block<'_> {
    /// The layer of the rules inside it.
    type Prelude = usize;
    type AtRule = ();
    type Error = ();

    fn parse_prelude(&mut self, name: CowRcStr<'i>, input: &mut Parser<'i>) -> Parsed<usize> {
        let applies = match name.to_ascii_lowercase().as_str() {
            "media" => media::holds(input, Question::Media),
            "supports" => media::holds(input, Question::Supports),
            "container" => {
                _ = input.try_parse(|input| input.expect_ident_cloned());
                media::holds(input, Question::Media)
            }
            "layer" => {
                let names = input.parse_comma_separated_ignoring_errors(|one| {
                    let name = one.expect_ident_cloned()?;
                    while one.next().is_ok() {}
                    Parsed::Ok(self.sheets.layer(&name))
                });
                let own = names.first().copied().unwrap_or_else(|| self.sheets.layer(""));
                return Ok(if self.layer == UNLAYERED { own } else { self.layer });
            }
            _ => false,
        };
        applies.then_some(self.layer).ok_or_else(ParseError::unexpected_token)
    }

    fn parse_block(&mut self, layer: usize, _: &ParserState, input: &mut Parser<'i>) -> Parsed<()> {
        self.read_inner(self.selectors, layer, input);
        Ok(())
    }
}

impl RuleBodyItemParser<'_, (), ()> for Block<'_> {
    fn parse_declarations(&self) -> bool {
        true
    }

    fn parse_qualified(&self) -> bool {
        true
    }
}

/// Selectors with `&`, `:is()` and `:has()`.
struct Dialect;

impl selectors::Parser<'_> for Dialect {
    type Impl = Simple;
    type Error = SelectorParseErrorKind;

    fn parse_is_and_where(&self) -> bool {
        true
    }

    fn parse_has(&self) -> bool {
        true
    }

    fn parse_parent_selector(&self) -> bool {
        true
    }
}
