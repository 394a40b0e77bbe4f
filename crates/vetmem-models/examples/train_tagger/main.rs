//! Trains and judges the built-in tagger. Run it through `training/run`.

#![expect(clippy::print_stdout, reason = "it is a program")]

mod corpus;
mod fit;

use std::collections::BTreeSet;
use std::ops::Range;
use std::path::Path;

use vetmem_models::tagger::{LABELS, Tagger};
use vetmem_models::{Name, NameFinder, find_in_cascade};

use self::corpus::{Lexicon, Text};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

/// The large model is slow, so each source is judged on about this many bytes, evenly spread.
const JUDGED_BYTES: usize = 60_000;

fn main() -> Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [command, names, work, model] = &arguments[..] else {
        return Err("run it through training/run".into());
    };
    let lexicon = Lexicon::read(&Path::new(work).join("lexicon.tsv"))?;
    let public = corpus::read(names.as_ref())?;
    let taught = corpus::read(&Path::new(work).join("taught.jsonl"))?;
    let fit_without = |source: &str| {
        let texts = public.iter().chain(&taught).filter(|text| text.source != source);
        fit::fit(&lexicon.enlarge(texts), &lexicon.rows)
    };
    if command == "fit" {
        std::fs::write("src/tagger/lexicon.bin", lexicon.rows.as_flattened())?;
        return Ok(std::fs::write("src/tagger/weights.bin", fit_without("").as_flattened())?);
    }
    let large = NameFinder::load(model.as_ref())?;
    for source in public.iter().map(|text| &text.source).collect::<BTreeSet<_>>() {
        let weights = fit_without(source);
        let tagger = Tagger { lexicon: &lexicon.rows, weights: &weights };
        let all = || public.iter().filter(|text| text.source == *source);
        let step = all().map(|text| text.text.len()).sum::<usize>().div_ceil(JUDGED_BYTES);
        let texts: Vec<&Text> = all().step_by(step).collect();
        println!("{source}, {} texts", texts.len());
        judge("builtin", &texts, |text| Ok(tagger.find(text)))?;
        judge("builtin, in small letters", &texts, |text| {
            Ok(tagger.find(&text.to_ascii_lowercase()))
        })?;
        judge("default", &texts, |text| {
            Ok(find_in_cascade(tagger, text, |excerpts| large.find(excerpts))?)
        })?;
        judge("large", &texts, |text| Ok(large.find(text)?))?;
        let with_people: Vec<&Text> = texts
            .into_iter()
            .filter(|text| text.names.iter().any(|(_, label)| *label == 0))
            .take(100)
            .collect();
        judge("default, on people in small letters", &with_people, |text| {
            Ok(find_in_cascade(tagger, &text.to_ascii_lowercase(), |excerpts| {
                large.find(excerpts)
            })?)
        })?;
        judge("large, on people in small letters", &with_people, |text| {
            Ok(large.find(&text.to_ascii_lowercase())?)
        })?;
    }
    Ok(())
}

/// A hit is an overlapping span of the same kind, as in `vetmem eval pii`.
fn judge(finder: &str, texts: &[&Text], find: impl Fn(&str) -> Result<Vec<Name>>) -> Result<()> {
    let found: Vec<Vec<Name>> = texts.iter().map(|text| find(&text.text)).collect::<Result<_>>()?;
    let hits = |spans: &[Range<usize>], others: &[Range<usize>]| {
        spans
            .iter()
            .filter(|span| {
                others.iter().any(|other| other.start < span.end && span.start < other.end)
            })
            .count()
    };
    print!("  {finder:36}");
    for (index, label) in LABELS.into_iter().enumerate() {
        let (mut recalled, mut marked, mut right, mut given) = (0, 0, 0, 0);
        for (text, names) in texts.iter().zip(&found) {
            let wanted: Vec<_> = text
                .names
                .iter()
                .filter(|(_, own)| *own == index)
                .map(|(span, _)| span.clone())
                .collect();
            let got: Vec<_> = names
                .iter()
                .filter(|name| name.label == label)
                .map(|name| name.span.clone())
                .collect();
            (recalled, marked) = (recalled + hits(&wanted, &got), marked + wanted.len());
            (right, given) = (right + hits(&got, &wanted), given + got.len());
        }
        let f1 = (recalled + right) as f32 / (marked + given) as f32;
        print!("  {label} F1 {f1:.3}, {recalled:3} of {marked:3} found;");
    }
    println!();
    Ok(())
}
