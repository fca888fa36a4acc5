//! Builds the source that `#[kernels]` embedded, and has the device confirm how it was read.

use std::fmt;

use super::reading::KernelReading;
use crate::base::error::{Error, ErrorKind, Fault, Res, Result};
use crate::{Device, ErrorCode, Kernel, Language, MacroValue, Program, ProgramBuilder};

/// Everything that the macro learned.
pub struct Source {
    /// Names and texts: the source, then its headers.
    pub files: &'static [(&'static str, &'static str)],
    pub include_dirs: &'static [&'static str],
    pub defines: &'static [(&'static str, &'static str)],
    pub language: Option<Language>,
    /// The names in `assume(..)`.
    pub assumed: &'static [&'static str],
    /// Each gives text that goes ahead of the source.
    pub preambles: &'static [fn() -> String],
    pub claims: &'static [Claim],
    pub kernels: &'static [KernelReading],
}

/// A fact about a type that a kernel's signature does not show, so the compiler is asked.
pub enum Claim {
    /// `name` is what `typedef {before} name {after};` makes it.
    Typedef {
        name: &'static str,
        before: &'static str,
        after: &'static str,
    },
    /// `name` has the size of the Rust type that stands for it.
    Size {
        name: &'static str,
        rust: &'static str,
        size: usize,
    },
    /// The member at `path` in `record` is where its twin has it, and as large.
    Field {
        record: &'static str,
        path: &'static str,
        offset: usize,
        size: usize,
        /// The path of its first element, which is a `number` unless that is empty.
        first: &'static str,
        number: &'static str,
    },
}

/// The name of the source that holds the claims, one a line.
const CLAIMS: &str = "<type checks>";

impl Claim {
    /// A line of C99 that compiles only if the claim holds.
    fn test(&self, index: usize) -> String {
        let id = format!("cl_claim_{index}");
        match self {
            Self::Typedef {
                name,
                before,
                after,
            } => {
                format!(
                    "typedef {before} {id}_t {after}; void {id}({name} *); void {id}({id}_t *);\n"
                )
            }
            Self::Size { name, size, .. } => {
                format!("typedef char {id}[sizeof({name}) == {size} ? 1 : -1];\n")
            }
            Self::Field {
                record,
                path,
                offset,
                size,
                first,
                number,
            } => {
                let is = |name: &str| {
                    format!(
                        "__builtin_types_compatible_p(__typeof__((({record} *)0)->{first}), {name})"
                    )
                };
                let kind = match *number {
                    "" => String::new(),
                    // To C, `signed char` is a type of its own.
                    "char" => format!(" & ({} | {})", is("char"), is("signed char")),
                    _ => format!(" & {}", is(number)),
                };
                format!(
                    "typedef char {id}[((__builtin_offsetof({record}, {path}) == {offset}) \
                     & (sizeof((({record} *)0)->{path}) == {size}){kind}) ? 1 : -1];\n"
                )
            }
        }
    }

    fn denial(&self, advice: &str) -> String {
        match self {
            Self::Typedef {
                name,
                before,
                after,
            } => format!(
                "its methods were made for `typedef {before} {name}{after}`, but the device sees \
                 another `{name}`{advice}"
            ),
            Self::Size { name, rust, size } => format!(
                "`{rust}` stands for `{name}`, but the device does not give `{name}` the same size, {size} bytes"
            ),
            Self::Field {
                record,
                path,
                offset,
                size,
                number,
                ..
            } => format!(
                "the Rust twin of `{record}` has `{path}` as {size} bytes{}{number} at byte {offset}, but the device does not{advice}",
                if number.is_empty() { "" } else { " of " }
            ),
        }
    }
}

const ADVICE: &str = "\n  if the source depends on a macro of the device or the builder, give that \
    to `#[cl::kernels]` in `assume(..)`";

/// A program whose kernels are as the macro read them.
#[derive(Clone)]
pub struct Kernels {
    program: Program,
    /// An error for one that the driver cannot create, which leaves the others usable.
    kernels: Box<[Res<Kernel>]>,
}

impl Kernels {
    /// `late` has the macros whose values come from Rust.
    #[track_caller]
    pub fn build(
        builder: ProgramBuilder,
        source: &Source,
        late: &[(&str, &dyn MacroValue)],
    ) -> Result<Self> {
        let written = (source.defines.iter()).map(|(name, value)| (*name, value.to_string()));
        let defines =
            Vec::from_iter(written.chain(late.iter().map(|(name, value)| (*name, value.text()))));
        if let Some((name, value)) = defines
            .iter()
            .find(|(name, value)| builder.contradicts(name, value))
        {
            let message = format!(
                "{}: `defines(..)` fixes `{name}` as `{value}`, but the builder changes it\n  \
                 to set it at run time, give it to `#[cl::kernels]` in `assume(..)`",
                source.files[0].0
            );
            return Err(Fault::new(ErrorKind::InvalidInput, message).into());
        }
        let builder = (defines.iter()).fold(builder, |builder, (name, value)| {
            builder.define(name, value)
        });
        let missing = source.missing_extension(builder.targets());
        let advice = missing.as_deref().unwrap_or(ADVICE);
        let program = source
            .add_to(builder)
            .build()
            .map_err(|error| source.explain(error, missing.as_deref()))?;
        for claim in source.claims {
            if let Claim::Size { name, size, .. } = claim {
                program.note_size_of_type(name, *size);
            }
        }
        let kernels = source
            .kernels
            .iter()
            .map(|reading| confirm(&program, reading, advice));
        Ok(Self {
            kernels: kernels.map(keep_uncreatable).collect::<Res<_>>()?,
            program,
        })
    }

    pub fn program(&self) -> &Program {
        &self.program
    }

    /// The kernel at this index of [`Source::kernels`].
    #[inline]
    #[track_caller]
    pub fn kernel(&self, index: usize) -> Result<&Kernel> {
        Ok(self.kernels[index].as_ref().map_err(Fault::clone)?)
    }
}

impl fmt::Debug for Kernels {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list()
            .entries(self.kernels.iter().flatten())
            .finish()
    }
}

fn keep_uncreatable(confirmed: Res<Kernel>) -> Res<Res<Kernel>> {
    match confirmed {
        Err(fault)
            if fault.kind() != ErrorKind::Driver
                || fault.code() != Some(ErrorCode::INVALID_KERNEL_NAME) =>
        {
            Err(fault)
        }
        kept => Ok(kept),
    }
}

fn confirm(program: &Program, reading: &KernelReading, advice: &str) -> Res<Kernel> {
    let KernelReading { name, place, .. } = reading;
    let kernel = program.kernel(name).map_err(|error| match error.kind() {
        ErrorKind::NoKernel => {
            let message = format!("{place}: {}{advice}", error.message());
            Fault::from(error).with_message(message)
        }
        _ => error.into(),
    })?;
    match reading.difference(kernel.num_args()? as usize, kernel.signature()) {
        Some(difference) => Err(Fault::new(
            ErrorKind::Argument,
            format!("{place}: kernel `{name}` {difference}{advice}"),
        )),
        None => Ok(kernel),
    }
}

impl Source {
    /// What to say in place of [`ADVICE`], if an extension that is assumed is not there. That alone is no error.
    fn missing_extension(&self, devices: &[Device]) -> Option<String> {
        let mut extensions = (self.assumed.iter())
            .filter(|name| name.starts_with("cl_") || name.starts_with("cles_"));
        extensions.find_map(|name| {
            let device = &devices.iter().find(|device| !device.has_extension(name))?.facts().name;
            Some(format!("\n  its methods were made for the extension `{name}`, which device `{device}` does not have"))
        })
    }

    fn add_to(&self, mut builder: ProgramBuilder) -> ProgramBuilder {
        if !self.preambles.is_empty() {
            builder = builder.named_source(
                "<shared structs>",
                String::from_iter(self.preambles.iter().map(|declare| declare())),
            );
        }
        builder = builder.named_source(self.files[0].0, self.files[0].1);
        if !self.claims.is_empty() {
            let tests = self
                .claims
                .iter()
                .enumerate()
                .map(|(index, claim)| claim.test(index));
            builder = builder.named_source(CLAIMS, String::from_iter(tests));
        }
        builder = self.files[1..]
            .iter()
            .fold(builder, |builder, (name, text)| builder.header(*name, text));
        builder = self
            .include_dirs
            .iter()
            .fold(builder, ProgramBuilder::include_dir);
        self.language
            .into_iter()
            .fold(builder, ProgramBuilder::language)
    }

    /// Puts a failed claim in the user's terms. The claims come last, so any other error is first.
    fn explain(&self, error: Error, missing: Option<&str>) -> Fault {
        let first = error.build_log().and_then(|log| log.errors().next());
        let line = first
            .filter(|first| first.file() == Some(CLAIMS))
            .and_then(|first| first.line());
        match line.and_then(|line| self.claims.get(line.wrapping_sub(1))) {
            Some(claim) => Fault::from(error)
                .with_kind(ErrorKind::Argument)
                .with_message(format!(
                    "{}: {}",
                    self.files[0].0,
                    claim.denial(missing.unwrap_or(ADVICE))
                )),
            None if error.kind() == ErrorKind::Build => {
                let is_blamed = |word: &str| {
                    first.is_some_and(|first| first.message().contains(&format!("'{word}'")))
                };
                let word = self.defines.iter().find(|(_, value)| is_blamed(value));
                let word =
                    word.and_then(|(name, value)| cl_lang::signatures::advice_on_word(name, value));
                let word = word.map(|advice| format!("\n  {advice}"));
                let message = [
                    error.message().trim_end(),
                    missing.or(word.as_deref()).unwrap_or_default(),
                ]
                .concat();
                Fault::from(error).with_message(message)
            }
            None => error.into(),
        }
    }
}
