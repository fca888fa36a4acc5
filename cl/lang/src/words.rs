//! The words that name OpenCL C's number types, qualifiers and constants.

/// An address space.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
#[allow(missing_docs)]
pub enum Address {
    Global,
    Constant,
    Local,
    /// Also the generic space, as both are what a pointer gets when it names none.
    #[default]
    Private,
}

impl Address {
    pub(crate) fn named(word: &str) -> Option<Address> {
        match word.strip_prefix("__").unwrap_or(word) {
            "global" => Some(Address::Global),
            "constant" => Some(Address::Constant),
            "local" => Some(Address::Local),
            "private" | "generic" => Some(Address::Private),
            _ => None,
        }
    }
}

/// What a kernel may do with an image or a pipe.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Access {
    ReadOnly,
    WriteOnly,
    ReadWrite,
}

impl Access {
    pub(crate) fn named(word: &str) -> Option<Access> {
        match word.strip_prefix("__").unwrap_or(word) {
            "read_only" => Some(Access::ReadOnly),
            "write_only" => Some(Access::WriteOnly),
            "read_write" => Some(Access::ReadWrite),
            _ => None,
        }
    }
}

/// A number type of fixed size. Of two, the later is the one that arithmetic converts to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[allow(missing_docs)]
pub enum Scalar {
    Char,
    Uchar,
    Short,
    Ushort,
    Int,
    Uint,
    Long,
    Ulong,
    Half,
    Float,
    Double,
}

/// Each scalar with its name and its size, in the order of the variants.
const SCALARS: [(Scalar, &str, u64); 11] = [
    (Scalar::Char, "char", 1),
    (Scalar::Uchar, "uchar", 1),
    (Scalar::Short, "short", 2),
    (Scalar::Ushort, "ushort", 2),
    (Scalar::Int, "int", 4),
    (Scalar::Uint, "uint", 4),
    (Scalar::Long, "long", 8),
    (Scalar::Ulong, "ulong", 8),
    (Scalar::Half, "half", 2),
    (Scalar::Float, "float", 4),
    (Scalar::Double, "double", 8),
];

impl Scalar {
    pub(crate) fn all() -> impl Iterator<Item = Scalar> {
        SCALARS.into_iter().map(|(scalar, ..)| scalar)
    }

    /// Reads `float` or `float4` as the scalar and its lanes.
    pub(crate) fn with_lanes(word: &str) -> Option<(Scalar, u8)> {
        let stem = word.trim_end_matches(|c: char| c.is_ascii_digit());
        let scalar = Scalar::all().find(|scalar| scalar.name() == stem)?;
        match &word[stem.len()..] {
            "" => Some((scalar, 1)),
            lanes @ ("2" | "3" | "4" | "8" | "16") => Some((scalar, lanes.parse().ok()?)),
            _ => None,
        }
    }

    /// The type that words such as `unsigned short int` name. OpenCL C reserves `long long`.
    pub(crate) fn of_integer_words(words: &[&str]) -> Option<Scalar> {
        let mut sizes = (words.iter()).filter(|word| matches!(**word, "char" | "short" | "long"));
        let size = sizes.next().unwrap_or(&"int");
        let sign = if words.contains(&"unsigned") { "u" } else { "" };
        let (scalar, _) = Scalar::with_lanes(&format!("{sign}{size}"))?;
        (!words.is_empty() && sizes.next().is_none()).then_some(scalar)
    }

    /// The integer of this type that has the low bits of `value`.
    #[cfg(feature = "checked")]
    pub(crate) fn wrap(self, value: i128) -> i128 {
        let unused = 128 - 8 * self.size();
        match self.is_signed() {
            true => value << unused >> unused,
            false => ((value as u128) << unused >> unused) as i128,
        }
    }

    /// Its name in OpenCL C.
    pub fn name(self) -> &'static str {
        SCALARS[self as usize].1
    }

    /// In bytes.
    pub fn size(self) -> u64 {
        SCALARS[self as usize].2
    }

    /// Whether it is `half`, `float` or `double`.
    pub fn is_float(self) -> bool {
        self >= Scalar::Half
    }

    /// Whether it is a signed integer.
    pub fn is_signed(self) -> bool {
        matches!(self, Self::Char | Self::Short | Self::Int | Self::Long)
    }
}

/// The constants whose values are the driver's to give, with their types.
pub(crate) fn constants() -> impl Iterator<Item = (String, Scalar)> {
    const MATH: &str = "E LOG2E LOG10E LN2 LN10 PI PI_2 PI_4 1_PI 2_PI 2_SQRTPI SQRT2 SQRT1_2";
    const LIMITS: &str = "MAX MIN EPSILON";
    const IMAGES: &str = "R A RG RA RGB RGBA BGRA ARGB INTENSITY LUMINANCE Rx RGx RGBx DEPTH sRGB sRGBx \
        sRGBA sBGRA ABGR SNORM_INT8 SNORM_INT16 UNORM_INT8 UNORM_INT16 UNORM_SHORT_565 UNORM_SHORT_555 \
        UNORM_INT_101010 SIGNED_INT8 SIGNED_INT16 SIGNED_INT32 UNSIGNED_INT8 UNSIGNED_INT16 \
        UNSIGNED_INT32 HALF_FLOAT FLOAT";
    // A prefix, the names that follow it, and a suffix.
    let families = [
        ("M_", MATH, "", Scalar::Double),
        ("M_", MATH, "_F", Scalar::Float),
        ("M_", MATH, "_H", Scalar::Half),
        ("DBL_", LIMITS, "", Scalar::Double),
        ("FLT_", LIMITS, "", Scalar::Float),
        ("HALF_", LIMITS, "", Scalar::Half),
        ("", "MAXFLOAT HUGE_VALF INFINITY NAN", "", Scalar::Float),
        ("", "HUGE_VAL", "", Scalar::Double),
        ("FP_ILOGB", "0 NAN", "", Scalar::Int),
        ("CLK_", IMAGES, "", Scalar::Int),
        ("CLK_", "LOCAL GLOBAL IMAGE", "_MEM_FENCE", Scalar::Uint),
    ];
    families
        .into_iter()
        .flat_map(|(prefix, names, suffix, scalar)| {
            (names.split(' ')).map(move |name| (format!("{prefix}{name}{suffix}"), scalar))
        })
}
