//! Turns source files, as editors save them, into the one form that every compiler accepts.

use std::borrow::Cow;
use std::fs::File;
use std::io::Read;
use std::path::Path;

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};

/// The most source text that one build takes. It stops a file that never ends, and includes that
/// multiply.
pub(super) const LIMIT: usize = 256 << 20;

const SPIR_V: [u8; 4] = 0x0723_0203_u32.to_le_bytes();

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

fn decode(bytes: &[u8]) -> Result<Cow<'_, str>, String> {
    if bytes.starts_with(&SPIR_V) {
        return Err("is SPIR-V, not source text".into());
    }
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Allow);
    detector.feed(bytes, true);
    Ok(detector.guess(None, Utf8Detection::Allow).decode(bytes).0)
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
            "has a NUL character on line {line}; save it as UTF-8, or as UTF-16 with a \
             byte-order mark"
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
    fn a_character_that_ends_in_the_byte_of_a_backslash_joins_no_lines() {
        for (encoding, comment) in [
            (encoding_rs::SHIFT_JIS, "値を保存するための表"),
            (encoding_rs::BIG5, "計算已經成功"),
            (encoding_rs::GBK, "计算结果已经保存，请保持忠誠"),
            (encoding_rs::ISO_2022_JP, "値を二倍"),
        ] {
            let text = format!("// {comment}\nint a;\n");
            let bytes = encoding.encode(&text).0;
            assert!(bytes.contains(&b'\\'), "{}", encoding.name());
            assert_eq!(load(&bytes).unwrap(), text);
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
        assert!(
            load(b"\x03\x02\x23\x07\0\0\x01\0")
                .unwrap_err()
                .contains("SPIR-V")
        );
    }
}
