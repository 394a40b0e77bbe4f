//! Goes through a page in order, and gathers its text into headings and paragraphs.

use scraper::{ElementRef, Html, Node};

use super::cascade::Cascade;
use super::spans::Spans;
use super::style::Look;
use crate::builder::Builder;
use crate::error::Result;
use crate::limits;
use crate::text::{is_exponent, push_address, step_mark};

/// Code and menus, which are nobody's knowledge.
const PASSED_OVER: [&str; 3] = ["script", "style", "nav"];

/// These end a paragraph, and the next a line.
const BLOCKS: &str = "address article aside blockquote body caption center details dl div fieldset \
    figcaption figure footer form header hr main ol p pre section table title ul";
const LINES: [&str; 7] = ["br", "dd", "dt", "li", "option", "summary", "tr"];

/// They hold text that is shown seldom or never.
const HIDDEN_ATTRIBUTES: [&str; 4] = ["alt", "aria-label", "content", "title"];

struct Walk<'a> {
    builder: &'a mut Builder,
    cascade: Cascade,
    /// Of the table that it is in.
    spans: Spans,
    /// The number of the last step of the list that it is in.
    step: i64,
    /// That of a step whose words are yet to come.
    step_mark: String,
    /// Whether any words have been added, since a link started.
    has_words: bool,
    paragraph: String,
    hidden: String,
    /// Whether white space is kept as it is.
    is_preformatted: bool,
    /// Inside a heading or a table's row, a block does not end the paragraph.
    is_one_paragraph: bool,
}

pub(super) fn read(builder: &mut Builder, page: &Html, page_bytes: usize) -> Result<()> {
    let cascade = Cascade::of(page, page_bytes)?;
    let canvas = Look::canvas(!cascade.has_unread_sheet);
    let mut walk = Walk {
        builder,
        cascade,
        spans: Spans::default(),
        step: 0,
        step_mark: String::new(),
        has_words: false,
        paragraph: String::new(),
        hidden: String::new(),
        is_preformatted: false,
        is_one_paragraph: false,
    };
    for comment in page.tree.root().children().filter_map(|node| node.value().as_comment()) {
        walk.hide(comment);
    }
    walk.element(page.root_element(), &canvas, 0)?;
    walk.end_paragraph()?;
    walk.builder.hidden(&walk.hidden)
}

impl Walk<'_> {
    fn element(&mut self, element: ElementRef, parent: &Look, depth: usize) -> Result<()> {
        limits::NESTING.check(depth)?;
        let name = element.value().name();
        if PASSED_OVER.contains(&name) {
            if name == "nav" {
                self.hide(&element.text().collect::<String>());
            }
            return Ok(());
        }
        HIDDEN_ATTRIBUTES
            .iter()
            .filter_map(|name| element.attr(name))
            .for_each(|text| self.hide(text));
        let look = parent.of_child(element, self.cascade.values(element)?);
        let level = name.strip_prefix('h').and_then(|digit| digit.parse::<usize>().ok());
        let level = level.filter(|_| !look.is_hidden());
        let is_block = BLOCKS.split(' ').any(|block| block == name);
        let is_struck = matches!(name, "del" | "s" | "strike") && !look.is_hidden();
        let is_cell = matches!(name, "td" | "th") && self.is_one_paragraph && !look.is_hidden();
        let outer = (self.is_preformatted, self.is_one_paragraph);

        match name {
            _ if level.is_some() => self.end_paragraph()?,
            _ if is_cell => self.start_cell(),
            "td" | "th" => self.add(" "),
            // Or 10⁶ would read as 106.
            "sup" if !look.is_hidden() && element.text().next().is_some_and(is_exponent) => {
                self.add("^")
            }
            _ if is_struck => self.add("~~"),
            _ => self.set_off(name, is_block)?,
        }
        self.is_preformatted |= name == "pre";
        self.is_one_paragraph |= level.is_some() || is_data_row(element);
        let start = self.paragraph.len();
        self.contents(element, &look, depth)?;
        if is_cell {
            self.spans.end_cell(element, self.paragraph.get(start..).unwrap_or_default());
        }
        (self.is_preformatted, self.is_one_paragraph) = outer;
        if look.is_hidden() && (is_block || !parent.is_hidden()) {
            self.hidden.push('\n');
        }
        match level {
            Some(level) => {
                // The sign of a link to the heading itself.
                let heading = std::mem::take(&mut self.paragraph);
                self.builder.heading(level, heading.trim_end().trim_end_matches(['¶', '§']))
            }
            None if name == "br" => Ok(()),
            None if is_struck => {
                self.add("~~");
                Ok(())
            }
            None => self.set_off(name, is_block),
        }
    }

    /// What is in an element, with the numbers of its steps, its address or its merged cells.
    fn contents(&mut self, element: ElementRef, look: &Look, depth: usize) -> Result<()> {
        let number = |name: &str| {
            element.attr(name).and_then(|number| number.trim().parse::<i32>().ok()).map(i64::from)
        };
        let list =
            element.parent().and_then(ElementRef::wrap).filter(|list| list.value().name() == "ol");
        match element.value().name() {
            "ol" => {
                let before_first = match element.attr("reversed") {
                    Some(_) => {
                        number("start").unwrap_or(element.child_elements().count() as i64) + 1
                    }
                    None => number("start").unwrap_or(1) - 1,
                };
                let outer = std::mem::replace(&mut self.step, before_first);
                self.children(element, look, depth)?;
                self.step = outer;
            }
            "li" if list.is_some() && !look.is_hidden() => {
                let is_reversed = list.is_some_and(|list| list.attr("reversed").is_some());
                self.step = number("value").unwrap_or(self.step + if is_reversed { -1 } else { 1 });
                self.step_mark += &step_mark(
                    self.step,
                    list.and_then(|list| list.attr("type")).unwrap_or_default(),
                );
                self.children(element, look, depth)?;
                self.step_mark.clear();
            }
            "a" => {
                self.has_words = false;
                self.children(element, look, depth)?;
                if let Some(address) = element.attr("href").filter(|_| self.has_words) {
                    push_address(&mut self.paragraph, address);
                }
            }
            "table" => {
                let outer = std::mem::take(&mut self.spans);
                self.children(element, look, depth)?;
                self.spans = outer;
            }
            "tr" => {
                self.spans.start_row();
                self.children(element, look, depth)?;
                while let Some(text) = self.spans.take_covered() {
                    self.add(&format!(" | {text}"));
                }
            }
            _ => self.children(element, look, depth)?,
        }
        self.builder.check_room(self.paragraph.len())
    }

    fn children(&mut self, element: ElementRef, look: &Look, depth: usize) -> Result<()> {
        for child in element.children() {
            match (child.value(), ElementRef::wrap(child)) {
                (_, Some(inner)) => self.element(inner, look, depth + 1)?,
                (Node::Text(text), _) if look.is_hidden() => self.hidden += text,
                (Node::Text(text), _) => self.add(text),
                (Node::Comment(comment), _) => self.hide(comment),
                // What is in a template.
                _ => child
                    .descendants()
                    .filter_map(|node| node.value().as_text())
                    .for_each(|text| self.hidden += text),
            }
        }
        Ok(())
    }

    fn start_cell(&mut self) {
        if !self.spans.is_at_row_start() {
            self.add(" | ");
        }
        while let Some(text) = self.spans.take_covered() {
            self.add(&format!("{text} | "));
        }
    }

    fn set_off(&mut self, name: &str, is_block: bool) -> Result<()> {
        if is_block && !self.is_one_paragraph {
            return self.end_paragraph();
        }
        if name == "br" && self.paragraph.ends_with('\n') && !self.is_one_paragraph {
            return self.end_paragraph();
        }
        if LINES.contains(&name) && !self.is_at_line_start() {
            self.paragraph.truncate(self.paragraph.trim_end().len());
            self.paragraph.push('\n');
        } else if is_block {
            self.add(" ");
        }
        Ok(())
    }

    fn is_at_line_start(&self) -> bool {
        self.paragraph.is_empty() || self.paragraph.ends_with('\n')
    }

    fn add(&mut self, text: &str) {
        if !text.trim().is_empty() {
            self.paragraph += &std::mem::take(&mut self.step_mark);
            self.has_words |= text.contains(char::is_alphanumeric);
        }
        if self.is_preformatted {
            return self.paragraph.push_str(text);
        }
        for sign in text.chars().filter(|&sign| sign != '\u{ad}') {
            if !sign.is_ascii_whitespace() && sign != '\u{a0}' {
                self.paragraph.push(sign);
            } else if !self.is_at_line_start() && !self.paragraph.ends_with(' ') {
                self.paragraph.push(' ');
            }
        }
    }

    fn hide(&mut self, text: &str) {
        self.hidden.extend([text, "\n"]);
    }

    fn end_paragraph(&mut self) -> Result<()> {
        let paragraph = std::mem::take(&mut self.paragraph);
        // Hidden blocks that follow each other are screened together.
        if !paragraph.is_empty() || self.hidden.len() > 100_000 {
            self.builder.hidden(&std::mem::take(&mut self.hidden))?;
        }
        self.builder.paragraph(&paragraph)
    }
}

/// As opposed to a row of a table that lays out the page.
fn is_data_row(element: ElementRef) -> bool {
    let is_structure =
        |inner: ElementRef| matches!(inner.value().name(), "table" | "h1" | "h2" | "h3");
    element.value().name() == "tr"
        && element.child_elements().nth(1).is_some()
        && !element.descendent_elements().any(is_structure)
}
