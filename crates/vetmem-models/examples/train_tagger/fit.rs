//! Multinomial logistic regression, by AdaGrad.

use vetmem_models::tagger::{BUCKETS, Row, WEIGHT_UNIT, features, softmax, tokens};

use crate::corpus::Text;

const EPOCHS: usize = 4;
const RATE: f32 = 0.12;
/// One in so many features is left out of each step, so that the rest learn to stand in for it.
const DROPPED_ONE_IN: u8 = 4;

pub(crate) fn fit(texts: &[Text], lexicon: &[Row]) -> Vec<[u8; 4]> {
    let mut examples = Vec::new();
    let mut buckets = Vec::new();
    for Text { text, names, .. } in texts {
        let tokens = tokens(text, lexicon);
        for (index, token) in tokens.iter().enumerate().filter(|(_, token)| token.is_word()) {
            // The sets disagree on whether a handle is a name.
            if index > 0 && tokens[index - 1].text == "@" {
                continue;
            }
            let name = names.iter().find(|(span, _)| span.contains(&token.span.start));
            features(&tokens, index, &mut buckets);
            examples.push((buckets.clone(), name.map_or(0, |(_, label)| label + 1)));
        }
    }
    let mut random = fastrand::Rng::with_seed(0);
    let mut weights = vec![[0.0_f32; 4]; BUCKETS];
    let mut squares = vec![0.3_f32; BUCKETS];
    for _ in 0..EPOCHS {
        random.shuffle(&mut examples);
        for (all, class) in &examples {
            buckets.clear();
            buckets.extend(all.iter().filter(|_| random.u8(..DROPPED_ONE_IN) != 0));
            let score =
                |class: usize| buckets.iter().map(|&bucket| weights[bucket as usize][class]).sum();
            let mut errors = softmax([0, 1, 2, 3].map(score));
            errors[*class] -= 1.0;
            for bucket in buckets.iter().map(|&bucket| bucket as usize) {
                squares[bucket] += errors[*class].powi(2);
                let step = RATE / squares[bucket].sqrt();
                weights[bucket]
                    .iter_mut()
                    .zip(errors)
                    .for_each(|(weight, error)| *weight -= step * error);
            }
        }
    }
    let kept = 1.0 - 1.0 / f32::from(DROPPED_ONE_IN);
    let byte = |weight: f32| ((weight * kept / WEIGHT_UNIT).round() as i8).cast_unsigned();
    weights.into_iter().map(|row| row.map(byte)).collect()
}
