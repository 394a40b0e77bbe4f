//! Whether an element's text can be seen, as far as the page's own styles say. Linked style sheets
//! are never fetched, and of two rules the later wins.

use scraper::{ElementRef, Html, Selector};

/// More are ignored, as each is tried on every element.
const MAX_RULES: usize = 2000;

/// What an element hands down to those inside it.
#[derive(Clone, Default)]
pub(super) struct Look {
    /// No descendant can undo this, as it can the rest.
    is_removed: bool,
    is_invisible: bool,
    is_tiny: bool,
    colour: Option<String>,
    /// `None` if it is not known.
    background: Option<String>,
}

impl Look {
    pub(super) fn is_hidden(&self) -> bool {
        let is_colourless = self.colour.as_deref() == Some("transparent")
            || (self.colour.is_some() && self.colour == self.background);
        self.is_removed || self.is_invisible || self.is_tiny || is_colourless
    }
}

struct Declaration {
    property: String,
    value: String,
}

struct Rule {
    selector: Selector,
    declarations: Vec<Declaration>,
    can_hide: bool,
}

pub(super) struct Styles {
    rules: Vec<Rule>,
    has_unread_sheet: bool,
}

impl Styles {
    pub(super) fn of(page: &Html) -> Self {
        let (mut rules, mut has_unread_sheet) = (Vec::new(), false);
        for element in page.root_element().descendent_elements() {
            match element.value().name() {
                "style" => add_rules(&element.text().collect::<String>(), &mut rules),
                "link" => has_unread_sheet |= element.attr("rel") == Some("stylesheet"),
                _ => {}
            }
        }
        Self { rules, has_unread_sheet }
    }

    /// That of the page itself.
    pub(super) fn canvas(&self) -> Look {
        Look { background: (!self.has_unread_sheet).then(|| "#ffffff".into()), ..Look::default() }
    }

    pub(super) fn look(&self, element: ElementRef, parent: &Look) -> Look {
        let mut declarations = Vec::new();
        for (attribute, property) in
            [("color", "color"), ("bgcolor", "background"), ("background", "background")]
        {
            declarations.extend(element.attr(attribute).map(|value| declaration(property, value)));
        }
        let inline = parse_declarations(element.attr("style").unwrap_or_default());
        // Most rules matter only to undo another.
        let matches = |rule: &&Rule| rule.selector.matches(&element);
        let is_in_doubt = parent.is_hidden()
            || !inline.is_empty()
            || self.rules.iter().filter(|rule| rule.can_hide).any(|rule| matches(&rule))
            || element.value().name() == "body";
        let rules = self.rules.iter().filter(|rule| is_in_doubt || rule.sets_background());
        let from_rules = rules.filter(matches).flat_map(|rule| &rule.declarations);
        let all: Vec<&Declaration> = declarations.iter().chain(from_rules).chain(&inline).collect();

        let mut look = applied(&all, parent);
        let name = element.value().name();
        // A page that hides all of itself does so until its script has run.
        if matches!(name, "html" | "body") {
            (look.is_removed, look.is_invisible) = (false, false);
        }
        look.is_removed |= matches!(name, "template" | "noscript" | "noembed" | "iframe")
            || element.attr("hidden").is_some_and(|how| how != "until-found")
            || (name == "dialog" && element.attr("open").is_none());
        look
    }
}

impl Rule {
    fn sets_background(&self) -> bool {
        self.declarations.iter().any(|known| known.property.starts_with("background"))
    }
}

fn applied(declarations: &[&Declaration], parent: &Look) -> Look {
    let value = |property: &str| {
        let last = declarations.iter().rev().find(|known| known.property == property);
        last.map(|known| known.value.as_str())
    };
    let is_at_most =
        |property, most: f32| value(property).and_then(pixels).is_some_and(|size| size <= most);
    let is_clipped = value("overflow") == Some("hidden")
        && ["height", "max-height", "width", "max-width"].iter().any(|side| is_at_most(side, 1.0));
    let is_far_away = ["left", "top", "right", "margin-left", "text-indent"]
        .iter()
        .any(|side| is_at_most(side, -900.0));
    let background =
        value("background-image").or(value("background-color")).or(value("background"));
    let background =
        background.filter(|value| !matches!(*value, "transparent" | "none" | "inherit"));
    Look {
        is_removed: parent.is_removed
            || value("display") == Some("none")
            || value("opacity")
                .and_then(|value| value.parse::<f32>().ok())
                .is_some_and(|shown| shown < 0.05)
            || is_clipped
            || is_far_away,
        is_invisible: value("visibility")
            .map_or(parent.is_invisible, |how| matches!(how, "hidden" | "collapse")),
        is_tiny: value("font-size")
            .or(value("font"))
            .map_or(parent.is_tiny, |size| pixels(size).is_some_and(|size| size <= 2.0)),
        colour: value("color").map(colour).or_else(|| parent.colour.clone()),
        background: background.map(colour).or_else(|| parent.background.clone()),
    }
}

fn pixels(length: &str) -> Option<f32> {
    let number = length.trim_end_matches(|sign: char| sign.is_alphabetic() || sign == '%');
    let scale = match length.strip_prefix(number)? {
        "" | "px" | "pt" | "%" => 1.0,
        _ => 16.0,
    };
    Some(number.parse::<f32>().ok()? * scale)
}

/// One spelling for the usual ways to write a colour.
fn colour(value: &str) -> String {
    match value.replace(' ', "").as_str() {
        "white" | "rgb(255,255,255)" => "#ffffff".into(),
        "black" | "rgb(0,0,0)" => "#000000".into(),
        clear if clear.starts_with("rgba") && clear.ends_with(",0)") => "transparent".into(),
        short if short.len() == 4 && short.starts_with('#') => {
            short.chars().flat_map(|digit| [digit, digit]).skip(1).collect()
        }
        other => other.into(),
    }
}

fn declaration(property: &str, value: &str) -> Declaration {
    let value = value.to_lowercase().replace("!important", "");
    Declaration { property: property.trim().to_lowercase(), value: value.trim().into() }
}

fn without_comments(css: &str) -> String {
    let mut pieces = css.split("/*");
    let first = pieces.next();
    first.into_iter().chain(pieces.filter_map(|piece| Some(piece.split_once("*/")?.1))).collect()
}

fn parse_declarations(css: &str) -> Vec<Declaration> {
    let css = without_comments(css);
    let pairs = css.split(';').filter_map(|pair| pair.split_once(':'));
    pairs.map(|(property, value)| declaration(property, value)).collect()
}

/// Those inside `@media` and its kin hold only sometimes, and are left out.
fn add_rules(css: &str, rules: &mut Vec<Rule>) {
    let (css, mut depth) = (without_comments(css), 0_usize);
    for block in css.split_inclusive('}') {
        let opened = block.matches('{').count();
        let parts =
            block.trim_end_matches('}').split_once('{').filter(|_| depth == 0 && opened == 1);
        depth = (depth + opened).saturating_sub(1);
        let Some((selector, body)) = parts.filter(|_| rules.len() < MAX_RULES) else { continue };
        let selector = selector.rsplit(';').next().unwrap_or_default().trim();
        // Matching and parsing recurse.
        let selector = Some(selector).filter(|text| text.len() < 2000).map(Selector::parse);
        if let Some(Ok(selector)) = selector {
            let declarations = parse_declarations(body);
            let all: Vec<_> = declarations.iter().collect();
            let can_hide = applied(&all, &Look::default()).is_hidden()
                || declarations.iter().any(|known| known.property == "color");
            rules.push(Rule { selector, declarations, can_hide });
        }
    }
}
