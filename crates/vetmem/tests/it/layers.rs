//! The library's rooms, of which each may use only those below it.

use std::path::Path;

use regex::Regex;
use walkdir::WalkDir;

/// Lowest first.
const ROOMS: [&str; 17] = [
    "error", "runtime", "crypto", "auth", "config", "models", "policy", "store", "index", "engine",
    "memory", "cache", "handle", "gateway", "admin", "builder", "ops",
];

#[test]
fn no_room_uses_one_above_it() {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let root = std::fs::read_to_string(source.join("lib.rs")).unwrap();
    let words = Regex::new(r"\w+").unwrap();
    let floor_of = |name: &str| {
        let exported = Regex::new(&format!(r"pub use (\w+)::[^;]*\b{name}\b")).unwrap();
        let room = exported.captures(&root).map(|found| found[1].to_owned());
        let floor = |room: &str| ROOMS.iter().position(|known| *known == room);
        floor(name).or_else(|| floor(&room?))
    };
    let imports = Regex::new(r"(?m)^[^/\n]*?\bcrate::(\{[^}]*\}|\w+)").unwrap();
    let mut checked = 0;
    for file in WalkDir::new(&source).into_iter().map(Result::unwrap) {
        let path = file.path().strip_prefix(&source).unwrap();
        if path.extension().is_none_or(|ending| ending != "rs") || path == Path::new("lib.rs") {
            continue;
        }
        let room = Path::new(path.iter().next().unwrap()).file_stem().unwrap();
        let own = ROOMS.iter().position(|known| *known == room).unwrap();
        let text = std::fs::read_to_string(file.path()).unwrap();
        for import in imports.captures_iter(&text) {
            for name in words.find_iter(&import[1]).map(|name| name.as_str()) {
                assert!(floor_of(name) <= Some(own), "{} uses {name}", path.display());
                checked += 1;
            }
        }
    }
    assert!(checked > 100);
}
