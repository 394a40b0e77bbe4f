//! Web pages, and Markdown by way of the page that it makes.

mod cascade;
mod css;
mod media;
mod metered;
mod spans;
mod style;
mod value;
mod walk;

use std::collections::HashSet;
use std::sync::LazyLock;

use encoding_rs::{Encoding, UTF_8};
use html5ever::tendril::TendrilSink;
use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};
use regex::bytes::Regex;
use scraper::{Html, HtmlTreeSink, Node};

use crate::builder::Builder;
use crate::error::Result;
use crate::{limits, text};

/// The parser has no limits, and a few bytes can make thousands of elements. So the tree is checked
/// after each of these.
const STEP_BYTES: usize = 256;
/// An attribute counts once more for each of these.
const ATTRIBUTE_BYTES: usize = 32;

#[expect(clippy::expect_used, reason = "the pattern is fixed, and tests use it")]
static CHARSET: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?i-u)<(?:meta[^>]*charset|\?xml[^>]*encoding)\s*=\s*["']?([\w-]+)"#)
        .expect("a fixed pattern is valid")
});

/// In the encoding that the page declares. One that is valid UTF-8 has been converted since.
pub(crate) fn decode(bytes: &[u8]) -> Result<String> {
    let declared = CHARSET.captures(bytes).and_then(|found| Encoding::for_label(&found[1]));
    let declared = declared.filter(|_| str::from_utf8(bytes).is_err());
    text::decode_as(declared.map_or(UTF_8, Encoding::output_encoding), bytes)
}

pub(crate) fn read(builder: &mut Builder, page: &str) -> Result<()> {
    walk::read(builder, &parse(page)?, page.len())
}

fn parse(mut page: &str) -> Result<Html> {
    limits::TREE_BYTES.check(page.len())?;
    let sink = HtmlTreeSink::new(Html::new_document());
    let mut parser = html5ever::parse_document(sink, html5ever::ParseOpts::default());
    let most_nodes = limits::nodes(page.len());
    let (mut counted, mut weight) = (0, 0);
    while !page.is_empty() {
        let step;
        (step, page) = page.split_at(page.ceil_char_boundary(STEP_BYTES));
        parser.process(step.into());
        let so_far = parser.tokenizer.sink.sink.0.borrow();
        let mut nodes = so_far.tree.nodes();
        let new = so_far.tree.values().rev().take(nodes.len() - counted);
        weight += new.map(weight_of).sum::<usize>();
        counted = nodes.len();
        most_nodes.check(weight)?;
        limits::NESTING.check(nodes.next_back().map_or(0, |node| node.ancestors().count()))?;
    }
    Ok(parser.finish())
}

fn weight_of(node: &Node) -> usize {
    let attributes = node.as_element().into_iter().flat_map(|element| element.attrs());
    1 + attributes.map(|(_, value)| 1 + value.len() / ATTRIBUTE_BYTES).sum::<usize>()
}

pub(crate) fn read_markdown(builder: &mut Builder, markdown: &str) -> Result<()> {
    limits::TREE_BYTES.check(markdown.len())?;
    let options = Options::ENABLE_TABLES
        | Options::ENABLE_FOOTNOTES
        | Options::ENABLE_YAML_STYLE_METADATA_BLOCKS;
    let parser = Parser::new_ext(markdown, options);
    // `[//]: # (…)` is how a comment is written without HTML.
    let definitions = parser.reference_definitions().iter();
    let mut comments: Vec<&str> =
        definitions.filter_map(|(_, link)| link.title.as_deref()).collect();
    comments.sort_unstable();
    builder.hidden(&comments.join("\n"))?;

    let closed: HashSet<String> = markdown.split("</").skip(1).map(name_at).collect();
    let events = parser.map(|event| match event {
        Event::SoftBreak => Event::HardBreak,
        Event::Start(Tag::MetadataBlock(_)) => {
            Event::Start(Tag::CodeBlock(CodeBlockKind::Indented))
        }
        Event::End(TagEnd::MetadataBlock(_)) => Event::End(TagEnd::CodeBlock),
        Event::InlineHtml(tag) | Event::Html(tag) if is_placeholder(&tag, &closed) => {
            Event::Text(tag)
        }
        other => other,
    });
    let mut page = String::new();
    pulldown_cmark::html::push_html(&mut page, events);
    read(builder, &page)
}

fn name_at(text: &str) -> String {
    text.chars()
        .take_while(|sign| sign.is_alphanumeric() || "-_".contains(*sign))
        .collect::<String>()
        .to_lowercase()
}

/// In notes, `Box<dyn Error>` and `<script>` are words if nothing closes them. As tags they would
/// vanish, and some would take the rest of the file with them.
fn is_placeholder(tag: &str, closed: &HashSet<String>) -> bool {
    const NEED_NO_CLOSING: [&str; 12] =
        ["br", "dd", "dt", "hr", "img", "li", "p", "source", "td", "th", "tr", "wbr"];
    let name = tag.trim_start().strip_prefix('<').map(name_at).filter(|name| !name.is_empty());
    name.is_some_and(|name| {
        !closed.contains(&name) && !NEED_NO_CLOSING.contains(&name.as_str()) && !tag.contains("=\"")
    })
}
