//! Reads an input file as text, however it was saved.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use crate::error::{Error, Line, Result};
use crate::limits;

/// Reads a file, stopping at the size limit so that an endless one is refused too.
pub fn read_bytes(path: &Path) -> Result<Vec<u8>> {
    let name = path.display().to_string();
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(limits::FILE_BYTES + 1).read_to_end(&mut bytes))
        .map_err(|error| Error::in_file(&name, format!("cannot read it: {error}")))?;
    check_size(&name, &bytes)?;
    Ok(bytes)
}

fn check_size(file: &str, bytes: &[u8]) -> Result<()> {
    if bytes.len() as u64 <= limits::FILE_BYTES {
        return Ok(());
    }
    let cause = format!("larger than the limit of {} MiB", limits::FILE_BYTES >> 20);
    Err(Error::in_file(file, cause))
}

/// Decodes UTF-8, UTF-16, UTF-32 or Latin-1, drops a byte-order mark and ends lines with LF.
pub fn decode(file: &str, bytes: &[u8]) -> Result<String> {
    check_size(file, bytes)?;
    // Every input starts with an ASCII character, so its zero bytes give a missing mark away.
    let text = match bytes {
        [0xFF, 0xFE, 0, 0, ..] | [_, 0, 0, 0, ..] => utf32(bytes, u32::from_le_bytes),
        [0, 0, ..] => utf32(bytes, u32::from_be_bytes),
        [0xFF, 0xFE, ..] | [_, 0, ..] => utf16(bytes, u16::from_le_bytes),
        [0xFE, 0xFF, ..] | [0, ..] => utf16(bytes, u16::from_be_bytes),
        _ => {
            let bytes = bytes.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(bytes);
            match std::str::from_utf8(bytes) {
                Ok(text) => text.to_owned(),
                // Only comments hold anything but ASCII, so the code page does not matter.
                Err(_) => bytes.iter().copied().map(char::from).collect(),
            }
        }
    };
    let text = text.trim_start_matches('\u{FEFF}');
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
    match text.bytes().position(|byte| byte < b'\t') {
        None => Ok(text),
        Some(at) => Err(Error::at(
            file,
            Line::after(&text.as_bytes()[..at]),
            "this is binary data, not text; if the file is compressed, unpack it first",
        )),
    }
}

fn utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> String {
    let units = bytes.as_chunks().0.iter().copied().map(unit);
    char::decode_utf16(units)
        .map(|c| c.unwrap_or(char::REPLACEMENT_CHARACTER))
        .collect()
}

fn utf32(bytes: &[u8], unit: fn([u8; 4]) -> u32) -> String {
    let units = bytes.as_chunks().0.iter().copied().map(unit);
    units
        .map(|c| char::from_u32(c).unwrap_or(char::REPLACEMENT_CHARACTER))
        .collect()
}
