//! The ways to read an answer. `registry/queries.toml` says which one each query gets.

use std::ffi::{CStr, c_char};

use super::element::{Element, IntoValue, Kind, text_from};
use super::question::Question;
use super::value::Value;
use crate::base::error::{Bytes, Fault, Res, fault};
use crate::types::version::Version;

/// No real answer is larger, and a driver that says so is not believed.
const LARGEST: usize = 1 << 28;

/// An answer up to this size is read on the stack.
const SMALL: usize = 128;

/// Drivers store answers through typed pointers, so the room for one is aligned for any.
#[derive(Clone, Copy)]
#[repr(C, align(16))]
struct Room([u8; SMALL]);

/// An answer of any size.
struct Whole {
    rooms: Vec<Room>,
    size: usize,
}

impl Whole {
    fn zeroed(size: usize) -> Res<Self> {
        let mut rooms = Vec::new();
        if rooms.try_reserve_exact(size.div_ceil(SMALL)).is_err() {
            return Err(fault!(
                OutOfMemory,
                "no memory for an answer of {}",
                Bytes(size as u64)
            ));
        }
        rooms.resize(size.div_ceil(SMALL), Room([0; SMALL]));
        Ok(Self { rooms, size })
    }

    fn bytes(&mut self) -> &mut [u8] {
        // SAFETY: the rooms are initialised bytes with no padding, and hold at least `size`.
        unsafe { std::slice::from_raw_parts_mut(self.rooms.as_mut_ptr().cast(), self.size) }
    }

    /// Asks for the size and then the answer, and again if it grew in between, as a log can.
    fn fetch(question: &dyn Question) -> Res<Self> {
        Self::fetch_in(question, &|size| size)
    }

    /// `room` gives how much to offer for the size that the driver reports.
    fn fetch_in(question: &dyn Question, room: &dyn Fn(usize) -> usize) -> Res<Self> {
        let mut last: Option<(usize, Fault)> = None;
        for _ in 0..4 {
            let size = question
                .fetch_into(&mut [])
                .map(room)
                .map_err(|fault| question.explain(fault))?;
            if size > LARGEST {
                return Err(question.nonsense(format_args!("that it needs {size} bytes")));
            }
            if last.as_ref().is_some_and(|(before, _)| size <= *before) {
                break;
            }
            let mut whole = Self::zeroed(size)?;
            if size == 0 {
                return Ok(whole);
            }
            let fault = match question.fetch_into(whole.bytes()) {
                Ok(written) if written <= size => {
                    return Ok(Self {
                        size: written,
                        ..whole
                    });
                }
                Ok(written) => {
                    question.nonsense(format_args!("with {written} bytes in room for {size}"))
                }
                Err(fault) => question.explain(fault),
            };
            last = Some((size, fault));
        }
        Err(last.expect("the loop ends only after a failure").1)
    }
}

/// Fetches an answer of a fixed size in one call, widening an integer that comes short.
///
/// Gives `false` if the driver says that it is empty.
#[inline]
fn fetch_fixed(question: &dyn Question, buffer: &mut [u8], kind: Kind) -> Res<bool> {
    admit(question, kind)?;
    match question.fetch_into(buffer) {
        Ok(size) if size == buffer.len() => Ok(true),
        outcome => mend(question, buffer, kind, outcome),
    }
}

#[cold]
fn mend(question: &dyn Question, buffer: &mut [u8], kind: Kind, outcome: Res<usize>) -> Res<bool> {
    let expected = buffer.len();
    let wrong = |size| question.nonsense(format_args!("with {size} bytes where {expected} belong"));
    match (outcome, kind) {
        (Ok(0), _) => Ok(false),
        (Ok(size @ (1 | 2 | 4)), Kind::Integer { signed }) if size < expected => {
            // Seen as little-endian, a number is widened by appending to it.
            let flip = |bytes: &mut [u8]| {
                if cfg!(target_endian = "big") {
                    bytes.reverse();
                }
            };
            flip(&mut buffer[..size]);
            let negative = signed && buffer[size - 1] >= 0x80;
            buffer[size..].fill(if negative { 0xFF } else { 0 });
            flip(buffer);
            Ok(true)
        }
        (Ok(size), _) => Err(wrong(size)),
        // An answer that is too long is refused with the same code as an unknown query.
        (Err(fault), _) => match fault.code() == Some(cl_sys::ErrorCode::INVALID_VALUE) {
            true => match question.fetch_into(&mut []) {
                Ok(size) if size > expected => Err(wrong(size)),
                _ => Err(question.explain(fault)),
            },
            false => Err(question.explain(fault)),
        },
    }
}

/// Makes sure that an answer may be taken for a `kind` of value, which matters if it is followed.
#[inline]
fn admit(question: &dyn Question, kind: Kind) -> Res<()> {
    match kind {
        Kind::Pointer(c_type) => admit_pointers(question, c_type),
        _ => Ok(()),
    }
}

fn admit_pointers(question: &dyn Question, c_type: &str) -> Res<()> {
    let about = question.about();
    if about.result_type.split('[').next() != Some(c_type) {
        return Err(fault!(
            InvalidInput,
            "{} does not give a `{c_type}`",
            about.name
        ));
    }
    question.require_offered()
}

/// Fetches a list, and makes sure that it is a whole number of items.
fn fetch_items(question: &dyn Question, each: usize, kind: Kind) -> Res<Whole> {
    admit(question, kind)?;
    // AMD's driver reports one figure of free memory, and gives two if there is room.
    match Whole::fetch_in(question, &|size| if size == each { 2 * each } else { size })? {
        whole if whole.size % each == 0 => Ok(whole),
        Whole { size, .. } => {
            Err(question.nonsense(format_args!("with {size} bytes for items of {each}")))
        }
    }
}

// What follows is compiled once for every type of answer, so it is kept short and free of closures.

/// # Safety
/// The driver wrote `bytes` in answer to `question`, which [`admit`] passed for this type.
#[inline]
unsafe fn decode<T: Element>(question: &dyn Question, bytes: &[u8]) -> Res<T> {
    // SAFETY: the caller vouches that any handle here is one that the driver gave.
    match unsafe { T::decode(bytes) } {
        Err(fault) => Err(fault.about(question.about().name)),
        decoded => decoded,
    }
}

/// A value of a fixed size: one call, and no allocation unless it is a very large struct.
#[inline]
pub(crate) fn one<T: Element>(question: &dyn Question) -> Res<T> {
    let (mut word, mut small, mut large);
    let buffer = if const { T::SIZE <= 8 } {
        word = [0u64; 2];
        &mut bytemuck::bytes_of_mut(&mut word)[..T::SIZE]
    } else if const { T::SIZE <= SMALL } {
        small = Room([0; SMALL]);
        &mut small.0[..T::SIZE]
    } else {
        large = Whole::zeroed(T::SIZE)?;
        large.bytes()
    };
    match fetch_fixed(question, buffer, T::KIND) {
        // SAFETY: `fetch_fixed` has admitted the query and fetched its answer.
        Ok(true) => unsafe { decode(question, buffer) },
        Ok(false) => Err(question.nonsense(format_args!("with nothing"))),
        Err(fault) => Err(fault),
    }
}

/// A handle that may be null.
pub(crate) fn optional<T: Element>(question: &dyn Question) -> Res<Option<T>> {
    let mut room = Room([0; SMALL]);
    let buffer = &mut room.0[..T::SIZE];
    if !fetch_fixed(question, buffer, T::KIND)? || *buffer == [0; SMALL][..buffer.len()] {
        return Ok(None);
    }
    // SAFETY: `fetch_fixed` has admitted the query and fetched its answer.
    Ok(Some(unsafe { decode(question, buffer)? }))
}

pub(crate) fn list<T: Element>(question: &dyn Question) -> Res<Vec<T>> {
    // SAFETY: `fetch_items` has admitted the query and fetched its answer.
    unsafe { decode_all(question, fetch_items(question, T::SIZE, T::KIND)?) }
}

/// A list that the driver does not measure without room for it, as AMD's does its peers.
pub(crate) fn unmeasured<T: Element>(question: &dyn Question) -> Res<Vec<T>> {
    const MOST: usize = 1024;
    admit(question, T::KIND)?;
    let mut whole = Whole::zeroed(MOST * T::SIZE)?;
    let size = question
        .fetch_into(whole.bytes())
        .map_err(|fault| question.explain(fault))?;
    if size > whole.size || size % T::SIZE != 0 {
        return Err(question.nonsense(format_args!("with {size} bytes for items of {}", T::SIZE)));
    }
    // SAFETY: the query was admitted, and this is its answer.
    unsafe { decode_all(question, Whole { size, ..whole }) }
}

/// # Safety
/// As for [`decode`], of each item.
unsafe fn decode_all<T: Element>(question: &dyn Question, mut whole: Whole) -> Res<Vec<T>> {
    let mut items = Vec::with_capacity(whole.size / T::SIZE);
    for bytes in whole.bytes().chunks_exact(T::SIZE) {
        // SAFETY: the caller vouches for the answer.
        items.push(unsafe { decode(question, bytes)? });
    }
    Ok(items)
}

pub(crate) fn bytes(question: &dyn Question) -> Res<Vec<u8>> {
    Ok(Whole::fetch(question)?.bytes().to_vec())
}

/// Text as far as its NUL, without the spaces that some drivers pad it with.
pub(crate) fn text(question: &dyn Question) -> Res<String> {
    Ok(text_from(Whole::fetch(question)?.bytes()))
}

/// All of the text, with only NULs left out.
pub(crate) fn verbatim(question: &dyn Question) -> Res<String> {
    Ok(String::from_utf8_lossy(Whole::fetch(question)?.bytes()).replace('\0', ""))
}

/// A log, which some drivers join from parts that each end in a NUL.
pub(crate) fn log(question: &dyn Question) -> Res<String> {
    Ok(verbatim(question)?.trim().to_owned())
}

fn split(question: &dyn Question, is_separator: fn(char) -> bool) -> Res<Vec<String>> {
    let text = text(question)?;
    let items = text.split(is_separator).map(str::trim);
    Ok(items
        .filter(|item| !item.is_empty())
        .map(str::to_owned)
        .collect())
}

pub(crate) fn words(question: &dyn Question) -> Res<Vec<String>> {
    split(question, char::is_whitespace)
}

pub(crate) fn names(question: &dyn Question) -> Res<Vec<String>> {
    split(question, |c| c == ';')
}

pub(crate) fn version(question: &dyn Question) -> Res<Version> {
    let text = text(question)?;
    Version::parse(&text)
        .ok_or_else(|| question.nonsense(format_args!("{text:?}, which names no OpenCL version")))
}

/// An array of pointers to text that the driver owns.
pub(crate) fn strings(question: &dyn Question) -> Res<Vec<String>> {
    admit_pointers(question, "const char*")?;
    let pointers = list::<*mut std::ffi::c_void>(question)?;
    let texts = pointers
        .into_iter()
        .filter(|pointer| !pointer.is_null())
        .map(|pointer| {
            // SAFETY: the object offers this query, so each pointer is to a string that lives as long.
            text_from(unsafe { CStr::from_ptr(pointer.cast::<c_char>()) }.to_bytes())
        });
    Ok(texts.collect())
}

/// Any of the readers above, giving a [`Value`].
pub(crate) fn untyped<T: IntoValue>(
    question: &dyn Question,
    read: fn(&dyn Question) -> Res<T>,
) -> Res<Value> {
    Ok(read(question)?.into_value())
}
