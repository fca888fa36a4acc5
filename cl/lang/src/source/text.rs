//! Turns source files, as editors save them, into the one form that every compiler accepts.

use std::fs::File;
use std::io::Read;
use std::path::Path;

/// The most source text that one build takes. It stops a file that never ends, and includes that
/// multiply.
pub(super) const LIMIT: usize = 256 << 20;

/// Reads, decodes and cleans a file. An error completes the sentence "the file ...".
pub(super) fn read(path: &Path) -> Result<String, String> {
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(LIMIT as u64 + 1).read_to_end(&mut bytes))
        .map_err(|error| format!("cannot be read: {error}"))?;
    if bytes.len() > LIMIT {
        return Err(format!("is larger than {} MiB", LIMIT >> 20));
    }
    clean(&decode(&bytes)?)
}

fn decode(bytes: &[u8]) -> Result<String, String> {
    match bytes {
        [0x03, 0x02, 0x23, 0x07, ..] => Err("is SPIR-V, not source text".into()),
        [0xFF, 0xFE, rest @ ..] => utf16(rest, u16::from_le_bytes),
        [0xFE, 0xFF, rest @ ..] => utf16(rest, u16::from_be_bytes),
        _ => {
            // Bytes that are not UTF-8 belong in comments, where any reading of them will do.
            let mut text = String::with_capacity(bytes.len());
            for chunk in bytes.utf8_chunks() {
                text.push_str(chunk.valid());
                text.extend(chunk.invalid().iter().copied().map(char::from));
            }
            Ok(text)
        }
    }
}

fn utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> Result<String, String> {
    let (pairs, []) = bytes.as_chunks() else {
        return Err("is UTF-16 that ends in the middle of a character".into());
    };
    let units: Vec<u16> = pairs.iter().copied().map(unit).collect();
    Ok(String::from_utf16_lossy(&units))
}

/// Drops the byte-order mark and any end-of-file marks, and ends every line with `\n` alone.
pub(super) fn clean(text: &str) -> Result<String, String> {
    let text = text
        .trim_start_matches('\u{FEFF}')
        .trim_end_matches(['\0', '\u{1A}']);
    let mut text = if text.contains('\r') {
        text.replace("\r\n", "\n").replace('\r', "\n")
    } else {
        text.to_owned()
    };
    if !text.is_ascii() {
        text = with_plain_spaces(&text);
    }
    // Drivers stop reading at a NUL, and would build half a program without a word.
    if let Some(at) = text.find('\0') {
        let line = text[..at].matches('\n').count() + 1;
        return Err(format!(
            "has a NUL character on line {line}; source text must be UTF-8, Latin-1, or UTF-16 \
             with a byte-order mark"
        ));
    }
    if !text.ends_with('\n') {
        text.push('\n');
    }
    // A last line that ends in a backslash must not swallow the line that follows this text.
    if text.trim_end_matches([' ', '\t', '\n']).ends_with('\\') {
        text.push('\n');
    }
    Ok(text)
}

/// Code pasted from a page has no-break spaces, and joined files have byte-order marks inside. Both
/// give errors that point at nothing visible. Strings keep theirs.
fn with_plain_spaces(text: &str) -> String {
    let (mut in_string, mut escaped) = (false, false);
    let plain = |c: char| {
        match c {
            '"' if !escaped => in_string = !in_string,
            '\n' if !escaped => in_string = false,
            _ => {}
        }
        escaped = c == '\\' && !escaped;
        let blank = !c.is_ascii() && c.is_whitespace() || c == '\u{FEFF}';
        if blank && !in_string { ' ' } else { c }
    };
    text.chars().map(plain).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn load(bytes: &[u8]) -> Result<String, String> {
        clean(&decode(bytes)?)
    }

    #[test]
    fn every_saved_form_gives_the_same_text() {
        let text = "// é\nint a;\n";
        let wide = |unit: fn(u16) -> [u8; 2]| -> Vec<u8> {
            format!("\u{FEFF}{text}")
                .encode_utf16()
                .flat_map(unit)
                .collect()
        };
        for bytes in [
            text.as_bytes(),
            "\u{FEFF}// é\r\nint a;".as_bytes(),
            b"// \xE9\rint a;\r\x1A",
            b"// \xE9\nint a;\n\0",
            &wide(u16::to_le_bytes),
            &wide(u16::to_be_bytes),
        ] {
            assert_eq!(load(bytes).unwrap(), text);
        }
    }

    #[test]
    fn invisible_spaces_become_plain_ones_except_in_strings() {
        let text = clean("a\u{A0}\"\\\"\u{A0}\"\u{202F}b // \"\n\u{FEFF}c\n").unwrap();
        assert_eq!(text, "a \"\\\"\u{A0}\" b // \"\n c\n");
    }

    #[test]
    fn what_is_not_text_is_refused_with_the_cause() {
        assert!(
            load(b"a\nb\0c")
                .unwrap_err()
                .contains("NUL character on line 2")
        );
        assert!(load(b"\xFF\xFEa").unwrap_err().contains("UTF-16"));
        assert!(
            load(b"\x03\x02\x23\x07\0\0\x01\0")
                .unwrap_err()
                .contains("SPIR-V")
        );
    }
}
