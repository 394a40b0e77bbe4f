//! Letters into lines and paragraphs, in the order in which they were drawn, which is nearly
//! always the order in which they are read. Distances are in letter sizes.

use unicode_bidi::{BidiClass, Level, ParagraphBidiInfo, bidi_class};
use unicode_normalization::UnicodeNormalization;

use super::canvas::Letter;
use crate::text::is_exponent;

const WORD_GAP: f64 = 0.15;
const LINE_GAP: f64 = 0.6;
const PARAGRAPH_GAP: f64 = 1.65;

pub(super) struct Paragraph {
    pub(super) text: String,
    pub(super) size: f64,
}

/// How far `next` is below the baseline of `letter`.
fn drop_to(letter: &Letter, next: &Letter) -> f64 {
    (next.origin - letter.origin).cross(letter.direction) / letter.size.max(next.size)
}

/// How far `next` starts after `letter` ends.
fn gap_to(letter: &Letter, next: &Letter) -> f64 {
    ((next.origin - letter.origin).dot(letter.direction) - letter.width) / letter.size
}

pub(super) fn paragraphs(letters: &[Letter]) -> Vec<Paragraph> {
    let mut paragraphs = Vec::<Paragraph>::new();
    let mut above = None;
    for line in letters.chunk_by(|letter, next| drop_to(letter, next).abs() < LINE_GAP) {
        let text = text_of(line);
        let middle = &line[line.len() / 2];
        if text.is_empty() {
            continue;
        }
        let goes_on = |above: &Letter| {
            (0.0..PARAGRAPH_GAP).contains(&drop_to(above, middle))
                && (above.size / middle.size - 1.0).abs() < 0.15
        };
        match paragraphs.last_mut().filter(|_| above.is_some_and(goes_on)) {
            Some(paragraph) => paragraph.text.extend(["\n", &text]),
            None => paragraphs.push(Paragraph { text, size: middle.size }),
        }
        above = Some(middle);
    }
    paragraphs
}

fn is_right_to_left(letter: &Letter) -> bool {
    letter.text.chars().any(|sign| matches!(bidi_class(sign), BidiClass::R | BidiClass::AL))
}

fn text_of(line: &[Letter]) -> String {
    let mut letters: Vec<&Letter> = line.iter().collect();
    let backwards = line.iter().filter(|letter| is_right_to_left(letter)).count();
    if backwards > 0 {
        let along = |letter: &Letter| letter.origin.to_vec2().dot(line[0].direction);
        letters.sort_by(|a, b| along(a).total_cmp(&along(b)));
    }
    let mut text = String::new();
    for (index, letter) in letters.iter().enumerate() {
        let gap = index.checked_sub(1).map_or(0.0, |before| gap_to(letters[before], letter));
        let is_blank = letter.text.trim().is_empty();
        if (is_blank || !(-2.0..WORD_GAP).contains(&gap)) && !text.ends_with(' ') {
            text.push(' ');
        }
        let is_raised =
            |before: &Letter| drop_to(before, letter) < -0.2 && letter.size < 0.9 * before.size;
        if index > 0 && is_raised(letters[index - 1]) && is_exponent(&letter.text) {
            text.push('^');
        }
        // A ligature, or one of the shapes of an Arabic letter.
        let is_shaped = letter.text.contains(|sign| ('\u{fb00}'..='\u{fefc}').contains(&sign));
        let plain: String =
            if is_shaped { letter.text.nfkc().collect() } else { letter.text.clone() };
        let signs = plain.trim().chars().filter(|sign| !sign.is_control());
        // The whole line is turned round below.
        if is_right_to_left(letter) { text.extend(signs.rev()) } else { text.extend(signs) }
    }
    if backwards == 0 {
        return text.trim().into();
    }
    let direction = if 2 * backwards > line.len() { Level::rtl() } else { Level::ltr() };
    let turned = ParagraphBidiInfo::new(&text, Some(direction)).reorder_line(0..text.len());
    // Brackets are drawn mirrored in such a line, and some files name the shape that was drawn.
    let is_mirrored =
        turned.find(')').zip(turned.find('(')).is_some_and(|(close, open)| close < open);
    let mirror = |sign| match sign {
        '(' if is_mirrored => ')',
        ')' if is_mirrored => '(',
        _ => sign,
    };
    turned.trim().chars().map(mirror).collect()
}
