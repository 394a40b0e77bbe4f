//! Which of a page's own style rules apply to an element. Linked style sheets are never fetched.

use std::collections::HashMap;
use std::rc::Rc;

use cssparser::Parser;
use scraper::{ElementRef, Html};
use selectors::matching::{
    self, MatchingContext, MatchingForInvalidation, MatchingMode, NeedsSelectorFlags, QuirksMode,
    SelectorCaches,
};
use selectors::parser::Component;

use super::css::{self, Rule, Sheets};
use super::media::{self, Question};
use super::metered::{Metered, Work};
use crate::error::Result;
use crate::limits;

/// What a value that applies adds to the work, beside a byte of a selector.
const WORK_FOR_A_VALUE: usize = 20;
/// What a step to another node adds, beside a share of the selector that is tried there.
const WORK_FOR_A_STEP: usize = 3;

/// Each property's winning value, as it is written.
pub(super) type Values = HashMap<Rc<str>, Rc<str>>;

pub(super) struct Cascade {
    /// The weakest first.
    rules: Vec<Rule>,
    /// Their indexes, by an id, class or name that an element must have. Some need none.
    by_key: HashMap<String, Vec<usize>>,
    caches: SelectorCaches,
    work: Work,
    pub(super) has_unread_sheet: bool,
}

impl Cascade {
    pub(super) fn of(page: &Html, page_bytes: usize) -> Result<Self> {
        let mut sheets = Sheets::default();
        let mut has_unread_sheet = false;
        let is_for_screen = |query: &str| media::holds(&mut Parser::new(query), Question::Media);
        for element in page.root_element().descendent_elements() {
            match element.value().name() {
                "style" if element.attr("media").is_none_or(is_for_screen) => {
                    let sheet = element.text().collect::<String>();
                    has_unread_sheet |= sheet.contains("@import");
                    sheets.add(&sheet);
                }
                "link" => has_unread_sheet |= element.attr("rel") == Some("stylesheet"),
                _ => {}
            }
        }
        let mut rules = sheets.rules;
        limits::STYLE_RULES.check(rules.len())?;
        rules.sort_by_key(|rule| (rule.layer, rule.selector.specificity()));
        let mut by_key = HashMap::<String, Vec<usize>>::new();
        for (index, rule) in rules.iter().enumerate() {
            by_key.entry(key_of(rule)).or_default().push(index);
        }
        Ok(Self {
            rules,
            by_key,
            caches: SelectorCaches::default(),
            work: Work::up_to(limits::style_work(page_bytes)),
            has_unread_sheet,
        })
    }

    pub(super) fn values(&mut self, element: ElementRef) -> Result<Values> {
        let mut values = Values::new();
        for (attribute, property) in
            [("color", "color"), ("bgcolor", "background"), ("background", "background")]
        {
            values.extend(element.attr(attribute).map(|value| (property.into(), value.into())));
        }
        let mut blocks = self.matching(element)?;
        blocks.extend(element.attr("style").map(|style| Rc::new(css::declarations(style))));
        for wanted in [false, true] {
            let declarations = blocks.iter().flat_map(|block| block.iter());
            for ((property, _), value) in
                declarations.filter(|((_, is_important), _)| *is_important == wanted)
            {
                if &**property == "background" {
                    values.remove("background-color");
                    values.remove("background-image");
                }
                values.insert(property.clone(), value.clone());
            }
        }
        Ok(values)
    }

    fn matching(&mut self, element: ElementRef) -> Result<Vec<Rc<css::Declarations>>> {
        if self.rules.is_empty() {
            return Ok(Vec::new());
        }
        let tag = element.value();
        let keys = tag.classes().chain(tag.id()).chain([tag.name(), ""]);
        let mut candidates: Vec<usize> =
            keys.filter_map(|key| self.by_key.get(key)).flatten().copied().collect();
        candidates.sort_unstable();
        candidates.dedup();
        let mut context = MatchingContext::new(
            MatchingMode::Normal,
            None,
            &mut self.caches,
            QuirksMode::NoQuirks,
            NeedsSelectorFlags::No,
            MatchingForInvalidation::No,
        );
        let mut blocks = Vec::new();
        for rule in candidates.into_iter().map(|index| &self.rules[index]) {
            self.work.add(rule.bytes)?;
            if blocks.last().is_some_and(|last| Rc::ptr_eq(last, &rule.declarations)) {
                continue;
            }
            let cost = WORK_FOR_A_STEP + rule.bytes / 8;
            let metered = Metered { element, work: &self.work, cost };
            let applies =
                matching::matches_selector(&rule.selector, 0, None, &metered, &mut context);
            self.work.add(if applies { WORK_FOR_A_VALUE * rule.declarations.len() } else { 0 })?;
            blocks.extend(applies.then(|| rule.declarations.clone()));
        }
        Ok(blocks)
    }
}

fn key_of(rule: &Rule) -> String {
    let mut key = String::new();
    for component in rule.selector.iter() {
        match component {
            Component::ID(name) | Component::Class(name) => return name.0.to_string(),
            Component::LocalName(element) => key = element.lower_name.0.to_string(),
            _ => {}
        }
    }
    key
}
