//! Trains the learned injection layer, or judges the training. `training/run` runs it.
//!
//! - `fit` prints the weights.
//! - `judge` leaves whole sources out of training, and runs the rules and the model on the
//!   held-out half of their rows.
//! - `kinds` leaves each kind of wrapper out in turn.
//! - `tune` prints the scores of the other half, for choosing settings.

mod corpus;
#[path = "../../src/injection/disguises.rs"]
mod disguises;
mod features;
mod fit;
mod judge;
mod kinds;
mod templates;

use std::error::Error;
use std::io::Write;
use std::path::Path;

use crate::templates::Templates;

fn main() -> Result<(), Box<dyn Error>> {
    let args: Vec<String> = std::env::args().skip(1).collect();
    let [command, data, manuals] = &args[..] else {
        return Err("usage: train fit|judge|kinds|tune DATA MANUALS.jsonl".into());
    };
    let rows = fit::prepare(corpus::read(Path::new(data), Path::new(manuals))?)?;
    let templates = Templates::read()?;
    match command.as_str() {
        "fit" => {
            let heads = fit::fit(&Vec::from_iter(&rows), &templates);
            Ok(std::io::stdout().write_all(&fit::quantise(&heads))?)
        }
        "judge" => judge::judge(&rows, &templates),
        "kinds" => kinds::judge(&rows, &templates),
        "tune" => judge::tune(&rows, &templates),
        _ => Err("the commands are fit, judge, kinds and tune".into()),
    }
}
