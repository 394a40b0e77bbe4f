//! Stands in for the screen, and notes where each letter is drawn and whether it can be seen.

use hayro_interpret::font::{Glyph, GlyphRun};
use hayro_interpret::hayro_cmap::BfString;
use hayro_interpret::hayro_syntax::Pdf;
use hayro_interpret::hayro_syntax::page::Page;
use hayro_interpret::kurbo::{Affine, BezPath, Point, Rect, Shape, Vec2};
use hayro_interpret::{
    BlendMode, ClipPath, Context, Device, DrawMode, DrawProps, Image, ImageDrawProps,
    InterpreterCache, InterpreterSettings, Paint, SoftMask, interpret_page,
};

use crate::limits;

pub(super) const NO_TEXT_LAYER: &str = "has no text layer; if it is a scan, run OCR on it first";

/// The size of a letter in its font's own units.
const EM: f64 = 1000.0;

/// In points. Nobody reads smaller letters.
const MIN_SIZE: f64 = 1.5;

/// Past this many shapes, white text is taken to stand on one.
const MAX_BACKGROUNDS: usize = 2000;

pub(super) struct Letter {
    pub(super) text: String,
    pub(super) origin: Point,
    /// Of length 1, along its baseline.
    pub(super) direction: Vec2,
    pub(super) width: f64,
    pub(super) size: f64,
}

#[derive(Default)]
pub(super) struct Canvas {
    pub(super) visible: Vec<Letter>,
    pub(super) hidden: Vec<Letter>,
    pub(super) page: Rect,
    /// Where something other than white has been painted.
    backgrounds: Vec<Rect>,
    /// Drawn with no ink, as OCR lays its text over a scan.
    inkless: Vec<Letter>,
    picture_area: f64,
    /// Letters whose font does not say which they are.
    unknown: usize,
    marks: usize,
}

pub(super) fn draw<'a>(pdf: &'a Pdf, page: &Page<'a>, cache: &InterpreterCache<'a>) -> Canvas {
    let edges = page.intersected_crop_box();
    let area = Rect::new(edges.x0, edges.y0, edges.x1, edges.y1);
    let mut context =
        Context::new(Affine::IDENTITY, area, cache, pdf.xref(), InterpreterSettings::default());
    let mut canvas = Canvas { page: area, ..Canvas::default() };
    interpret_page(page, &mut context, &mut canvas);
    let is_scan = canvas.is_mostly_pictures() && canvas.inkless.len() > canvas.visible.len();
    if is_scan { &mut canvas.visible } else { &mut canvas.hidden }.append(&mut canvas.inkless);
    canvas
}

impl Canvas {
    pub(super) fn why_unread(&self) -> Option<&'static str> {
        if self.unknown > self.visible.len() {
            return Some("has fonts that do not say which letters they draw; run OCR on it first");
        }
        (self.visible.is_empty() && self.is_mostly_pictures()).then_some(NO_TEXT_LAYER)
    }

    fn is_mostly_pictures(&self) -> bool {
        self.picture_area > self.page.area() / 3.0
    }

    /// Forms that draw each other can take for ever, and unwinding is the only way to stop the
    /// interpreter. [`crate::read`] catches it.
    fn count_mark(&mut self) {
        self.marks += 1;
        if let Err(too_many) = limits::MARKS.check(self.marks) {
            std::panic::resume_unwind(Box::new(too_many));
        }
    }

    fn paint_background(&mut self, area: Rect) {
        if self.backgrounds.len() < MAX_BACKGROUNDS {
            self.backgrounds.push(area);
        }
    }

    fn has_background_at(&self, point: Point) -> bool {
        self.backgrounds.len() == MAX_BACKGROUNDS
            || self.backgrounds.iter().any(|area| area.inflate(2.0, 2.0).contains(point))
    }
}

fn rgba(paint: &Paint) -> Option<[u8; 4]> {
    match paint {
        Paint::Color(colour) => Some(colour.to_rgba().to_rgba8()),
        Paint::Pattern(_) => None,
    }
}

fn is_white(paint: &Paint) -> bool {
    rgba(paint).is_some_and(|[red, green, blue, _]| red.min(green).min(blue) >= 250)
}

impl<'a> Device<'a> for Canvas {
    fn draw_glyph_run(&mut self, run: &GlyphRun<'_, 'a>, props: DrawProps<'a>, mode: &DrawMode) {
        let is_inkless = matches!(mode, DrawMode::Invisible)
            || rgba(&props.paint).is_some_and(|[.., alpha]| alpha < 8);
        let is_white = matches!(mode, DrawMode::Fill(_)) && is_white(&props.paint);
        for glyph in run.glyphs() {
            self.count_mark();
            let text = match glyph.as_unicode() {
                Some(BfString::Char(letter)) => letter.to_string(),
                Some(BfString::String(letters)) => letters,
                None => {
                    self.unknown += 1;
                    continue;
                }
            };
            let advance = match &**glyph {
                Glyph::Outline(outline) => outline.advance_width(),
                Glyph::Type3(drawing) => drawing.advance_width(),
            };
            let transform = props.transform * glyph.transform();
            let origin = transform * Point::ZERO;
            let along = transform * Point::new(1.0, 0.0) - origin;
            let size = (transform * Point::new(0.0, EM) - origin).length();
            let width = along.length() * advance.map_or(EM / 2.0, f64::from);
            let letter = Letter { text, origin, direction: along.normalize(), width, size };
            let is_hidden = size < MIN_SIZE
                || !self.page.inflate(size, size).contains(origin)
                || (is_white && !self.has_background_at(origin));
            match (is_hidden, is_inkless) {
                (true, _) => self.hidden.push(letter),
                (false, true) => self.inkless.push(letter),
                (false, false) => self.visible.push(letter),
            }
        }
    }

    fn draw_path(&mut self, path: &BezPath, props: DrawProps<'a>, mode: &DrawMode) {
        self.count_mark();
        if matches!(mode, DrawMode::Fill(_) | DrawMode::FillAndStroke(..))
            && !is_white(&props.paint)
        {
            self.paint_background(props.transform.transform_rect_bbox(path.bounding_box()));
        }
    }

    fn draw_image(&mut self, image: Image<'a, '_>, props: ImageDrawProps<'a>) {
        self.count_mark();
        let pixels = Rect::new(0.0, 0.0, image.width().into(), image.height().into());
        let area = props.transform.transform_rect_bbox(pixels);
        self.picture_area += area.area();
        self.paint_background(area);
    }

    fn push_clip_path(&mut self, _: &ClipPath) {
        self.count_mark();
    }

    fn push_transparency_group(&mut self, _: f32, _: Option<SoftMask<'a>>, _: BlendMode) {
        self.count_mark();
    }

    fn pop_clip(&mut self) {}

    fn pop_transparency_group(&mut self) {}
}
