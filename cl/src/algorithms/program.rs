//! Builds one family's kernels around checked functions.

use std::fmt::Write;

use cl_lang::checked::Passed;

use super::code::{Code, ENTRY, Takes};
use super::element::Type;
use super::tuning::{Family, Load, Shape, Tuning};
use crate::base::error::{Res, fault};
use crate::device::Device;
use crate::kernel::Kernel;
use crate::kernel::checked::host::Reporters;
use crate::program::Library;
use crate::runtime::Context;

/// The size of the largest element.
const LARGEST_ELEMENT: usize = 1 << 10;
/// The variables of all functions of one kernel, in bytes.
const MOST_PRIVATE: u64 = 16 << 10;

/// All that decides what is built for a device.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Key {
    pub family: Family,
    pub is_wide: bool,
    pub macros: Vec<(&'static str, usize)>,
    pub code: Code,
}

/// The size and the alignment of a type on the device.
#[derive(Clone, Copy, Default)]
pub(super) struct Layout {
    pub size: usize,
    pub align: usize,
}

pub(super) struct Built {
    pub kernels: Vec<Kernel>,
    pub shape: Shape,
    pub sources: Vec<Layout>,
    /// What each function gives.
    results: Vec<(&'static str, Layout)>,
    /// If the kernels have a fault record.
    pub reporters: Option<Reporters>,
}

impl Built {
    pub(super) fn result(&self, function: &str) -> Layout {
        result(&self.results, function)
    }
}

fn result(results: &[(&str, Layout)], function: &str) -> Layout {
    let found = results.iter().find(|(name, _)| *name == function);
    found.map(|(_, layout)| *layout).unwrap_or_default()
}

fn files(family: Family) -> Vec<&'static str> {
    macro_rules! files {
        ($($name:literal)*) => { vec![include_str!("kernels/input.cl"), $(include_str!(concat!("kernels/", $name, ".cl"))),*] };
    }
    match family {
        Family::Map => files!("map"),
        Family::Reduce => files!("team" "sums" "totals" "reduce"),
        Family::Scan => files!("team" "sums" "totals" "counters" "walk" "scan"),
        Family::Select => files!("team" "sums" "totals" "counters" "walk" "select"),
        Family::Histogram => files!("counters" "histogram"),
        Family::Sort | Family::SortPairs => files!("team" "sums" "counters" "radix"),
        Family::Merge => files!("merge"),
    }
}

/// What the kernels of a family hold. The local memory is at least what their files declare.
fn load(key: &Key, tuning: &Tuning, sources: &[Layout], results: &[(&str, Layout)]) -> Load {
    let [sum, item, finish, value] =
        ["identity", "item", "finish", "value"].map(|name| result(results, name).size);
    let row = sources.iter().map(|source| source.size);
    let streamed = row.clone().max().unwrap_or(0).max(1);
    let digits = 1 << tuning.digit_bits();
    let (streamed, kept, local) = match key.family {
        Family::Map => (streamed.max(item), streamed.max(item), [0; 3]),
        Family::Reduce => (streamed, row.sum(), [0, sum, 0]),
        Family::Scan => (
            streamed.max(finish),
            sum.max(row.sum()),
            [0, sum, 2 * sum + 16],
        ),
        Family::Select => (streamed, item.max(row.sum()), [item, sum, item + 32]),
        Family::Histogram => (streamed, row.sum(), [0; 3]),
        Family::Sort | Family::SortPairs => {
            let moved = streamed.max(value);
            (streamed, moved, [moved, 4 * (digits + 1), 8 * digits + 64])
        }
        Family::Merge => (1, 1, [0; 3]),
    };
    Load {
        streamed,
        kept,
        local,
    }
}

/// The name and the layout that the checker has given `ty`, which has to be plain data of the Rust type's size.
fn verify<'a>(ty: &Type, passed: Option<&'a Passed>) -> Res<(&'a str, Layout)> {
    let Some(Passed::Data { name, size, align }) = passed else {
        return Err(fault!(
            InvalidInput,
            "`{}` is no plain data in OpenCL C",
            ty.name
        ));
    };
    let (size, align) = (*size as usize, *align as usize);
    match ty.size {
        Some(own) if own != size => Err(fault!(
            InvalidInput,
            "`{}` has {size} bytes in OpenCL C, and {own} in Rust",
            ty.name
        )),
        Some(own) if own > LARGEST_ELEMENT => Err(fault!(
            InvalidInput,
            "`{}` has {own} bytes, and the limit is {LARGEST_ELEMENT}",
            ty.name
        )),
        _ => Ok((name, Layout { size, align })),
    }
}

fn require_types(code: &Code, device: &Device) -> Res<()> {
    for (ty, extension) in code
        .types()
        .into_iter()
        .flat_map(|ty| [(ty, "cl_khr_fp16"), (ty, "cl_khr_fp64")])
    {
        if ty.preamble.contains(extension) && !device.has_extension(extension) {
            let name = &device.facts().name;
            return Err(fault!(
                Unsupported,
                "`{}` needs {extension}, which device `{name}` lacks",
                ty.name
            ));
        }
    }
    Ok(())
}

/// The widest type that a run of `run` elements is made of.
fn word(element: Layout, run: usize) -> &'static str {
    ["uchar", "ushort", "uint", "uint2", "uint4"]
        [(element.size * run).trailing_zeros().min(4) as usize]
}

/// The types of the functions, as the kernels have to pass them.
#[derive(Default)]
struct Interface<'a> {
    sources: Vec<(&'a str, Layout)>,
    values: Vec<&'a str>,
    /// With each function's symbol.
    results: Vec<(&'a str, Layout, &'a str)>,
}

impl<'a> Interface<'a> {
    fn of(code: &Code, library: &'a Library) -> Res<Self> {
        let mut interface = Self::default();
        for export in &code.exports {
            let lost = || {
                fault!(
                    InvalidInput,
                    "the declaration of a type changes the code that follows it"
                )
            };
            let function = (library
                .printed
                .functions
                .get(&format!("cl_{}", export.name)))
            .ok_or_else(lost)?;
            let mut passed = function.parameters.iter();
            let parameters = code.parameters(&export.takes).into_iter();
            let data: Vec<_> = parameters
                .map(|(_, ty)| verify(&ty, passed.next()))
                .collect::<Res<_>>()?;
            if !passed.eq(code.arrays.iter().map(|_| &Passed::GlobalPointer)) {
                return Err(lost());
            }
            if export.takes == Takes::Row {
                interface.sources = data[..code.sources.len()].into();
            }
            interface.values = Vec::from_iter(
                data[data.len() - code.values.len()..]
                    .iter()
                    .map(|value| value.0),
            );
            let (name, layout) = verify(&export.result, Some(&function.result))?;
            interface.results.push((name, layout, &function.symbol));
        }
        Ok(interface)
    }

    /// The macros through which `input.cl` and the kernels reach the functions.
    fn write(&self, code: &Code, first_origin: usize, run: usize) -> String {
        let mut text = String::from("\n#define SOURCES(X)");
        for (n, ((name, layout), (_, lags))) in self.sources.iter().zip(&code.sources).enumerate() {
            let _ = write!(
                text,
                " X({n}, {name}, {}, {})",
                word(*layout, run),
                u8::from(*lags)
            );
        }
        text += "\n#define VALUES(X)";
        text.extend((self.values.iter().zip(0..)).map(|(name, n)| format!(" X({n}, {name})")));
        text += "\n#define ARRAYS(X)";
        text.extend((0..code.arrays.len()).map(|n| format!(" X({n}, {})", first_origin + n)));
        for (export, (ty, layout, symbol)) in code.exports.iter().zip(&self.results) {
            let (list, arguments) = match export.takes {
                Takes::Row => ("i".into(), " COLUMNS, i".into()),
                Takes::Operands(count, _) => {
                    let names = &["a", "b", "c"][..count];
                    (
                        names.join(", "),
                        String::from_iter(names.iter().flat_map(|name| [", ", name])),
                    )
                }
            };
            let (name, word) = (export.name, word(*layout, run));
            let _ = write!(
                text,
                "\ntypedef {ty} {name}_type;\ntypedef {word} {name}_word;\n\
                 #define {name}({list}) {symbol}(in->faults, 0{arguments} CAPTURES)"
            );
        }
        text + "\n"
    }
}

pub(super) fn build(context: &Context, device: &Device, tuning: &Tuning, key: &Key) -> Res<Built> {
    let Key { family, code, .. } = key;
    require_types(code, device)?;
    let library = Library::read(context, device, &code.write(), ENTRY)?;
    let printed = &library.printed;
    let interface = Interface::of(code, &library)?;
    let sources = Vec::from_iter(interface.sources.iter().map(|source| source.1));
    let results = Vec::from_iter(
        (code.exports.iter().zip(&interface.results))
            .map(|(export, result)| (export.name, result.1)),
    );
    let shape = tuning.shape(*family, &load(key, tuning, &sources, &results))?;
    let data = sources.iter().chain(results.iter().map(|result| &result.1));
    // The functions' own copies of elements do not count.
    let most_private = MOST_PRIVATE + 32 * data.map(|layout| layout.size as u64).max().unwrap_or(0);
    if printed.private_bytes > most_private {
        let (needed, limit) = (printed.private_bytes, MOST_PRIVATE >> 10);
        return Err(fault!(
            InvalidInput,
            "the expressions' variables and copies of elements take {needed} bytes, and the limit is {limit} KiB beside \
             32 elements"
        ));
    }

    let mut text = interface.write(code, printed.first_origin, shape.run);
    let looks_back = tuning.looks_back && *family != Family::Reduce;
    let macros = [
        ("GROUP", shape.group),
        ("LANES", tuning.lanes),
        ("RUNS", shape.runs),
        ("RUN", shape.run),
        ("PTX", tuning.has_ptx.into()),
        ("LOOKS_BACK", looks_back.into()),
        ("WIDE", key.is_wide.into()),
        ("HAS_CHECKS", printed.has_checks.into()),
    ];
    text.extend(
        (macros.iter().chain(&key.macros)).map(|(name, value)| format!("#define {name} {value}\n")),
    );
    text.extend(files(*family));
    let program = library.build(&text)?;
    Ok(Built {
        kernels: program.kernels()?,
        shape,
        sources,
        results,
        reporters: printed
            .has_checks
            .then(|| Reporters::new(library.reading.clone())),
    })
}
