//! A sampler as the checked form keeps it: a `uint` with the bits of `predefined.h`.

/// Coordinates run from 0 to 1.
pub const NORMALIZED: u32 = 1;
/// Neighbouring pixels are blended.
pub const LINEAR: u32 = 32;
/// The bits that hold one of the four addressing modes, or 0 for none.
pub(super) const ADDRESS: u32 = 14;
/// Outside the image lies its nearest pixel.
pub const CLAMP_TO_EDGE: u32 = 2;
/// Outside the image lies a border.
pub const CLAMP: u32 = 4;
/// The image repeats.
pub const REPEAT: u32 = 6;
/// The image repeats, mirrored each time.
pub const MIRRORED_REPEAT: u32 = 8;

/// The samplers that define a result for every coordinate.
pub(super) fn defined() -> impl Iterator<Item = u32> {
    let normalized = [CLAMP_TO_EDGE, CLAMP, REPEAT, MIRRORED_REPEAT].map(|mode| mode | NORMALIZED);
    let nearest = [CLAMP_TO_EDGE, CLAMP].into_iter().chain(normalized);
    nearest.flat_map(|bits| [bits, bits | LINEAR])
}

/// One of the [`defined`] samplers in the driver's own constants.
pub(super) fn spell(bits: u32) -> String {
    let address = match bits & ADDRESS {
        CLAMP => "CLAMP",
        REPEAT => "REPEAT",
        MIRRORED_REPEAT => "MIRRORED_REPEAT",
        _ => "CLAMP_TO_EDGE",
    };
    let normalized = if bits & NORMALIZED == 0 {
        "FALSE"
    } else {
        "TRUE"
    };
    let filter = if bits & LINEAR == 0 {
        "NEAREST"
    } else {
        "LINEAR"
    };
    format!("CLK_NORMALIZED_COORDS_{normalized} | CLK_ADDRESS_{address} | CLK_FILTER_{filter}")
}
