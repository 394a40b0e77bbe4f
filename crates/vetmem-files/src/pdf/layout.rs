//! Letters into lines and paragraphs, in the order in which they were drawn, which is nearly
//! always the order in which they are read. Distances are in letter sizes.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use hayro_interpret::kurbo::Rect;
use unicode_bidi::{BidiClass, Level, ParagraphBidiInfo, bidi_class};
use unicode_normalization::UnicodeNormalization;

use super::canvas::Letter;
use super::rows;
use crate::text::is_exponent;

const WORD_GAP: f64 = 0.15;
const CELL_GAP: f64 = 1.5;
const MAX_STEP_BACK: f64 = 3.0;
pub(super) const LINE_GAP: f64 = 0.6;
pub(super) const PARAGRAPH_GAP: f64 = 1.65;
const ROW_GAP: f64 = 5.0;
/// In degrees. A scan is never quite straight.
const ANGLE_STEP: f64 = 15.0;
/// As a share of the page's width.
const MARGIN: f64 = 0.15;
const MAX_STAMP_LINES: usize = 3;
/// A longer line shows where the page's text runs.
const PROSE_BYTES: usize = 35;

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

/// A stretch of letters with no wide gap in it, or a table's row. Its place is measured along and
/// across the direction of its letters.
#[derive(Clone)]
pub(super) struct Line {
    pub(super) text: String,
    pub(super) size: f64,
    pub(super) left: f64,
    pub(super) right: f64,
    /// The baselines of its first and last letters. Lower on the page is more.
    pub(super) top: f64,
    pub(super) bottom: f64,
    /// Where its last cell starts, if it is a row.
    pub(super) last_cell: Option<f64>,
}

impl Line {
    fn of(letters: &[Letter]) -> Option<Self> {
        let middle = letters.get(letters.len() / 2)?;
        let inked = || letters.iter().filter(|letter| !letter.text.trim().is_empty());
        let along = |letter: &Letter| letter.origin.to_vec2().dot(middle.direction);
        let baseline = middle.origin.to_vec2().cross(middle.direction);
        let line = Self {
            text: text_of(letters),
            size: middle.size,
            left: inked().map(along).fold(f64::MAX, f64::min),
            right: inked().map(|letter| along(letter) + letter.width).fold(f64::MIN, f64::max),
            top: baseline,
            bottom: baseline,
            last_cell: None,
        };
        Some(line).filter(|line| !line.text.is_empty())
    }

    pub(super) fn append(&mut self, separator: &str, other: &Self) {
        self.text.extend([separator, &other.text]);
        self.right = self.right.max(other.right);
        self.bottom = self.bottom.max(other.bottom);
    }
}

/// What is turned aside or stands in the margin, such as a stamp, comes after the rest.
pub(super) fn paragraphs(letters: Vec<Letter>, page: Rect) -> Vec<Paragraph> {
    let mut by_angle = BTreeMap::<i32, Vec<Letter>>::new();
    for letter in letters {
        let angle = (letter.direction.atan2().to_degrees() / ANGLE_STEP).round() * ANGLE_STEP;
        by_angle.entry((angle as i32).rem_euclid(360)).or_default().push(letter);
    }
    let mut groups: Vec<_> = by_angle.into_iter().collect();
    groups.sort_by_key(|(_, letters)| Reverse(letters.len()));
    let mut paragraphs = Vec::new();
    for (angle, letters) in groups {
        let mut lines = lines(&letters);
        let stamps = if angle == 0 { take_stamps(&mut lines, page) } else { Vec::new() };
        paragraphs
            .extend([rows::joined(lines), stamps].into_iter().flat_map(|lines| gather(&lines)));
    }
    paragraphs
}

fn lines(letters: &[Letter]) -> Vec<Line> {
    let mut lines = Vec::new();
    for level in letters.chunk_by(|letter, next| drop_to(letter, next).abs() < LINE_GAP) {
        let is_one = level.iter().any(is_right_to_left);
        let is_near = |letter: &Letter, next: &Letter| {
            is_one || (-MAX_STEP_BACK..CELL_GAP).contains(&gap_to(letter, next))
        };
        lines.extend(level.chunk_by(is_near).filter_map(Line::of));
    }
    lines
}

fn take_stamps(lines: &mut Vec<Line>, page: Rect) -> Vec<Line> {
    let prose = || lines.iter().filter(|line| line.text.len() > PROSE_BYTES);
    if prose().next().is_none() {
        return Vec::new();
    }
    let left = prose().map(|line| line.left).fold(page.x0 + MARGIN * page.width(), f64::min);
    let right = prose().map(|line| line.right).fold(page.x1 - MARGIN * page.width(), f64::max);
    let is_in_margin = |line: &Line| line.right < left || line.left > right;
    // Many are a table's column, or the marks of a list.
    let are_few = lines.iter().filter(|line| is_in_margin(line)).count() <= MAX_STAMP_LINES;
    if !are_few {
        return Vec::new();
    }
    let inside: Vec<Line> = lines.iter().filter(|line| !is_in_margin(line)).cloned().collect();
    let is_a_cell = |line: &Line| {
        inside.iter().any(|other| {
            (other.left - line.left).abs() < 1.0
                || ((other.top - line.top).abs() < 1.0 && other.text.len() <= PROSE_BYTES)
        })
    };
    let is_stamp = |line: &mut Line| {
        is_in_margin(line)
            && line.text.len() > 2
            && line.text.contains(char::is_alphabetic)
            && !is_a_cell(line)
    };
    lines.extract_if(.., is_stamp).collect()
}

fn gather(lines: &[Line]) -> Vec<Paragraph> {
    let goes_on = |above: &Line, line: &Line| {
        let drop = (line.top - above.bottom) / above.size.max(line.size);
        match above.last_cell.is_some() && line.last_cell.is_some() {
            true => (0.0..ROW_GAP).contains(&drop),
            false => {
                (-LINE_GAP..PARAGRAPH_GAP).contains(&drop)
                    && (above.size / line.size - 1.0).abs() < 0.15
            }
        }
    };
    let paragraph = |lines: &[Line]| Paragraph {
        text: lines.iter().map(|line| line.text.as_str()).collect::<Vec<_>>().join("\n"),
        size: lines[0].size,
    };
    lines.chunk_by(goes_on).map(paragraph).collect()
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
