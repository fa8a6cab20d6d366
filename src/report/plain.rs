//! Keeps other people's text from steering a terminal or reordering the words around it.

use std::borrow::Cow;

/// Control characters, line separators, and the marks, overrides and isolates of bidirectional text.
pub fn is_steering(character: char) -> bool {
    character.is_control()
        || matches!(character, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Writes each steering character as an escape such as `\u{1b}`, except those in `keep`.
pub fn plain<'a>(text: &'a str, keep: &[char]) -> Cow<'a, str> {
    let mut found = text.match_indices(|character| is_steering(character) && !keep.contains(&character)).peekable();
    if found.peek().is_none() {
        return text.into();
    }
    let (mut shown, mut from) = (String::new(), 0);
    for (at, character) in found {
        shown.push_str(&text[from..at]);
        shown.extend(character.escape_default());
        from = at + character.len();
    }
    (shown + &text[from..]).into()
}
