//! The encoders that are built from safetensors, with their real weights.

use serde_json::Value;
use vetmem_models::{Hub, LocalEmbedder, catalog};

#[test]
#[ignore = "downloads 438 MB; .ci/run runs it"]
fn mpnet_agrees_with_pytorch() {
    let embedder = LocalEmbedder::from_hub(&Hub::new(None, None), &catalog::MPNET).unwrap();
    let reference: Value = serde_json::from_str(include_str!("mpnet-reference.json")).unwrap();
    for case in reference["cases"].as_array().unwrap() {
        let text = case["text"].as_str().unwrap().repeat(case["repeat"].as_u64().unwrap() as usize);
        let vector = embedder.embed(&[&text]).unwrap().remove(0);
        assert_eq!(vector.len(), 768);
        for (ours, theirs) in vector.iter().step_by(16).zip(case["every_16th"].as_array().unwrap())
        {
            assert!((f64::from(*ours) - theirs.as_f64().unwrap()).abs() < 1e-4, "{ours} {theirs}");
        }
    }
}
