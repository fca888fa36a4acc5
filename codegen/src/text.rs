//! Reads an input file as text, however it was saved.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};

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

/// Decodes a file, and ends its lines with LF.
pub fn decode(file: &str, bytes: &[u8]) -> Result<String> {
    check_size(file, bytes)?;
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Allow);
    detector.feed(bytes, true);
    let (text, ..) = detector.guess(None, Utf8Detection::Allow).decode(bytes);
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
    match text.bytes().position(|byte| byte < b'\t') {
        None => Ok(text),
        Some(at) => Err(Error::at(
            file,
            Line::after(&text.as_bytes()[..at]),
            "this is binary data, not text; if the file is compressed, unpack it first; if it is \
             UTF-32, or UTF-16 with no byte-order mark, save it as UTF-8",
        )),
    }
}
