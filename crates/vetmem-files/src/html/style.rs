//! Whether an element's text can be seen.

use std::rc::Rc;

use scraper::ElementRef;

use super::cascade::Values;
use super::value::{Colour, Variables, fraction, pixels};

/// What an element hands down to those inside it. A colour is `None` if it is not known.
#[derive(Clone, Default)]
pub(super) struct Look {
    /// No descendant can undo this, as it can the rest.
    is_removed: bool,
    is_invisible: bool,
    is_tiny: bool,
    colour: Option<Colour>,
    background: Option<Colour>,
    variables: Rc<Variables>,
}

impl Look {
    /// That of the page itself.
    pub(super) fn canvas(is_known: bool) -> Self {
        Self { background: is_known.then_some(Colour::WHITE), ..Self::default() }
    }

    pub(super) fn is_hidden(&self) -> bool {
        let is_colourless = self.colour.is_some_and(|colour| colour.is_unseen_on(self.background));
        self.is_removed || self.is_invisible || self.is_tiny || is_colourless
    }

    pub(super) fn of_child(&self, element: ElementRef, values: Values) -> Self {
        let mut look = if values.is_empty() { self.clone() } else { self.with(values) };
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

    fn with(&self, mut values: Values) -> Self {
        let own: Values = values.extract_if(|property, _| property.starts_with("--")).collect();
        let inherited = self.variables.clone();
        let variables = if own.is_empty() {
            inherited
        } else {
            Rc::new(Variables { own, inherited: Some(inherited) })
        };
        let value = |property: &str| {
            let value = variables.resolve(values.get(property)?);
            Some(value)
                .filter(|value| !matches!(value.as_str(), "inherit" | "unset" | "currentcolor"))
        };
        let is = |property: &str, wanted: &str| value(property).as_deref() == Some(wanted);
        let is_at_most = |property, most: f32| {
            value(property).and_then(|value| pixels(&value)).is_some_and(|size| size <= most)
        };

        let is_clipped = is("overflow", "hidden")
            && ["height", "max-height", "width", "max-width"]
                .iter()
                .any(|side| is_at_most(side, 1.0));
        let is_far_away = ["left", "top", "right", "margin-left", "text-indent"]
            .iter()
            .any(|side| is_at_most(side, -900.0));
        let is_faint =
            value("opacity").and_then(|value| fraction(&value)).is_some_and(|shown| shown < 0.05);
        let is_one_of = |property, wanted: &[&str]| {
            value(property).is_some_and(|value| {
                wanted.contains(&value.replace([' ', ','], "").replace("px", "").as_str())
            })
        };
        let is_cut_away = is_one_of("clip-path", &["inset(50%)", "inset(100%)", "circle(0)"])
            || is_one_of("clip", &["rect(0000)", "rect(1111)"]);
        let is_faint =
            is_faint || is_one_of("transform", &["scale(0)", "scale(00)"]) || is("scale", "0");
        let fades_in = ["animation", "animation-name", "transition"]
            .into_iter()
            .any(|name| values.contains_key(name));
        // Its background is then its ink.
        let is_stencil = is("background-clip", "text") || is("-webkit-background-clip", "text");
        let backgrounds =
            ["background-image", "background-color", "background"].into_iter().filter_map(value);
        let background = backgrounds
            .filter(|value| !matches!(value.as_str(), "none" | "initial"))
            .map(|value| Colour::of(&value))
            .find(|colour| !matches!(colour, Some(Colour::Clear)));
        Self {
            is_removed: self.is_removed
                || is("display", "none")
                || is("content-visibility", "hidden")
                || (is_faint && !fades_in)
                || is_clipped
                || is_cut_away
                || is_far_away,
            is_invisible: value("visibility")
                .map_or(self.is_invisible, |how| matches!(how.as_str(), "hidden" | "collapse")),
            is_tiny: value("font-size")
                .or_else(|| value("font"))
                .map_or(self.is_tiny, |size| pixels(&size).is_some_and(|size| size <= 2.0)),
            colour: value("color")
                .map_or(self.colour, |value| Colour::of(&value))
                .filter(|_| !is_stencil),
            background: background.unwrap_or(self.background),
            variables: variables.clone(),
        }
    }
}
