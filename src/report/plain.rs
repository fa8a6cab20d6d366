//! Keeps other people's text from steering a terminal or reordering the words around it.

/// Control characters, line separators, and the marks, overrides and isolates of bidirectional text.
pub fn is_steering(character: char) -> bool {
    character.is_control()
        || matches!(character, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}
