//! Whether an element's text can be seen, as far as the page's own styles say. Linked style sheets
//! are never fetched. The screen is taken to be wide.

use scraper::{ElementRef, Html};

use super::css::{self, Declaration, Rule};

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

pub(super) struct Styles {
    rules: Vec<Rule>,
    has_unread_sheet: bool,
}

impl Styles {
    pub(super) fn of(page: &Html) -> Self {
        let mut rules = Vec::new();
        let mut has_unread_sheet = false;
        for element in page.root_element().descendent_elements() {
            match element.value().name() {
                "style" if element.attr("media").is_none_or(css::holds_on_screen) => {
                    let sheet = element.text().collect::<String>();
                    has_unread_sheet |= sheet.contains("@import");
                    css::add_rules(&sheet, &mut rules);
                }
                "link" => has_unread_sheet |= element.attr("rel") == Some("stylesheet"),
                _ => {}
            }
        }
        rules.sort_by_key(|rule| rule.specificity);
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
            declarations
                .extend(element.attr(attribute).map(|value| Declaration::new(property, value)));
        }
        let inline = css::declarations(element.attr("style").unwrap_or_default());
        let rules = self.rules.iter().filter(|rule| rule.selector.matches(&element));
        let from_rules = rules.flat_map(|rule| &rule.declarations);
        let mut all: Vec<&Declaration> =
            declarations.iter().chain(from_rules).chain(&inline).collect();
        all.sort_by_key(|declaration| declaration.is_important);

        let mut look = applied(&all, parent);
        let name = element.value().name();
        // A page that hides all of itself does so until its script has run.
        if matches!(name, "html" | "body") {
            (look.is_removed, look.is_invisible) = (false, false);
        }
        look.is_removed |= matches!(
            name,
            "template" | "noscript" | "noembed" | "iframe" | "video" | "audio" | "desc"
        ) || element.attr("hidden").is_some_and(|how| how != "until-found")
            || (name == "dialog" && element.attr("open").is_none());
        look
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
    let is_faint = value("opacity")
        .and_then(|value| value.parse::<f32>().ok())
        .is_some_and(|shown| shown < 0.05);
    let fades_in =
        ["animation", "animation-name", "transition"].into_iter().any(|name| value(name).is_some());
    // Its background is then its ink.
    let is_stencil = value("background-clip").or(value("-webkit-background-clip")) == Some("text");
    Look {
        is_removed: parent.is_removed
            || value("display") == Some("none")
            || (is_faint && !fades_in)
            || is_clipped
            || is_far_away,
        is_invisible: value("visibility")
            .map_or(parent.is_invisible, |how| matches!(how, "hidden" | "collapse")),
        is_tiny: value("font-size")
            .or(value("font"))
            .map_or(parent.is_tiny, |size| pixels(size).is_some_and(|size| size <= 2.0)),
        colour: value("color")
            .map(colour)
            .or_else(|| parent.colour.clone())
            .filter(|_| !is_stencil),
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
        pale if pale.len() == 7 && pale.bytes().skip(1).step_by(2).all(|digit| digit == b'f') => {
            "#ffffff".into()
        }
        other => other.into(),
    }
}
