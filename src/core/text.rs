//! What every parser does with text that people typed.

const EXCERPT_CHARS: usize = 40;

/// Drops the spaces, line ends and invisible marks that pasting leaves around a value.
pub fn trim(text: &str) -> &str {
    text.trim_matches(is_padding)
}

pub(crate) fn is_padding(c: char) -> bool {
    c.is_whitespace() || matches!(c, '\u{feff}' | '\u{200b}')
}

/// The start of `text`, fit for a message in any server encoding.
pub fn excerpt(text: &str) -> String {
    printable(text, EXCERPT_CHARS)
}

/// At most `limit` characters of `text`, with all but printable ASCII escaped.
pub fn printable(text: &str, limit: usize) -> String {
    let mut shown = String::new();
    for c in text.chars() {
        if shown.len() >= limit {
            return shown + "...";
        }
        match c {
            ' '..='~' => shown.push(c),
            _ => shown.extend(c.escape_default()),
        }
    }
    shown
}
