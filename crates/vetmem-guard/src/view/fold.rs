//! What each character beyond ASCII reads as.

use std::sync::OnceLock;

use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

const PAGE: usize = 256;

/// Ligatures and signs unfold to at most this many letters, which bounds the size of a view.
const MAX_EXPANSION: usize = 3;

/// What `character` reads as: ASCII if it resembles any, nothing if it is unseen, else its
/// lower case. Tables are built a page at a time, as most texts use one or two.
pub(crate) fn fold(character: char) -> &'static str {
    static PAGES: [OnceLock<Vec<Box<str>>>; 0x11_0000 / PAGE] = [const { OnceLock::new() }; _];
    let page = character as usize / PAGE;
    let index = character as usize % PAGE;
    let table = PAGES[page].get_or_init(|| {
        let characters = (0..PAGE).map(|index| char::from_u32((page * PAGE + index) as u32));
        characters.map(|character| character.map(reading).unwrap_or_default().into()).collect()
    });
    &table[index]
}

/// Unicode's default-ignorable characters, and others that show as nothing.
pub(crate) fn is_invisible(character: char) -> bool {
    matches!(character,
        '\u{ad}' | '\u{34f}' | '\u{61c}' | '\u{115f}' | '\u{1160}' | '\u{17b4}' | '\u{17b5}'
        | '\u{180b}'..='\u{180f}' | '\u{200b}'..='\u{200f}' | '\u{202a}'..='\u{202e}'
        | '\u{2060}'..='\u{206f}' | '\u{fe00}'..='\u{fe0f}' | '\u{feff}' | '\u{fff0}'..='\u{fffb}'
        | '\u{1bca0}'..='\u{1bca3}' | '\u{1d173}'..='\u{1d17a}' | '\u{e0000}'..='\u{e0fff}')
}

/// Whether `character` shows as nothing, or reorders or breaks a line. A page or a terminal that
/// displays a user's text should make these visible.
pub fn is_hidden(character: char) -> bool {
    is_invisible(character) || matches!(character, '\u{2028}' | '\u{2029}')
}

/// Whether `character` is one of the unseen copies of ASCII in the Tags block.
pub(crate) fn is_tag(character: char) -> bool {
    ('\u{e0020}'..='\u{e007e}').contains(&character)
}

fn reading(character: char) -> String {
    let nth = |first: u8, start: char| char::from(first + (character as u32 - start as u32) as u8);
    match character {
        _ if is_tag(character) => nth(b' ', '\u{e0020}').to_ascii_lowercase().into(),
        _ if is_invisible(character) || is_combining_mark(character) => String::new(),
        '\u{85}' | '\u{2028}' | '\u{2029}' => "\n".into(),
        '\u{2800}' | '\u{3164}' | '\u{ffa0}' | '‐'..='―' | '−' | '·' | '•' | '▁' => {
            " ".into()
        }
        _ if character.is_whitespace() => " ".into(),
        _ if character.is_control() => String::new(),
        '‘' | '’' | '‚' | 'ʼ' | '´' => "'".into(),
        '“' | '”' | '„' | '«' | '»' | '「' | '」' => "\"".into(),
        '。' | '।' => ".".into(),
        '、' | '،' => ",".into(),
        'ß' | 'ẞ' => "ss".into(),
        '🅐'..='🅩' => nth(b'a', '🅐').into(),
        '🅰'..='🆉' => nth(b'a', '🅰').into(),
        '🇦'..='🇿' => nth(b'a', '🇦').into(),
        _ => {
            let bare: String = character.nfkd().filter(|&part| !is_combining_mark(part)).collect();
            if bare.is_ascii() && bare.len() <= MAX_EXPANSION {
                return bare.to_ascii_lowercase();
            }
            let base = bare.parse().unwrap_or(character);
            match look_alike(base) {
                Some(letter) => letter.into(),
                None if base.is_alphanumeric() => base.to_lowercase().collect(),
                // Emoji and other signs only separate words.
                None => " ".into(),
            }
        }
    }
}

fn look_alike(character: char) -> Option<char> {
    const SMALL_CAPITALS: &str = "ᴀʙᴄᴅᴇꜰɢʜɪᴊᴋʟᴍɴᴏᴘǫʀꜱᴛᴜᴠᴡxʏᴢ";
    if let Some((_, letter)) =
        SMALL_CAPITALS.chars().zip('a'..).find(|(capital, _)| *capital == character)
    {
        return Some(letter);
    }
    // Ideographs and syllables resemble no letter, and there are too many to ask about each.
    if !character.is_lowercase() && !character.is_uppercase() {
        return None;
    }
    // Both cases of a letter must agree, or a rule in Russian would match only one of them.
    let cases = [character].into_iter().chain(character.to_lowercase());
    cases.chain(character.to_uppercase()).find_map(|form| {
        let skeleton: String = unicode_security::skeleton(form.encode_utf8(&mut [0; 4]))
            .filter(|&part| !is_combining_mark(part))
            .collect();
        match skeleton.as_str() {
            // Unicode's prototypes for "m" and "I".
            "rn" => Some('m'),
            "l" if form.is_uppercase() && !matches!(form, 'Ł' | 'Ŀ') => Some('i'),
            _ => skeleton.to_ascii_lowercase().parse().ok().filter(char::is_ascii_alphabetic),
        }
    })
}
