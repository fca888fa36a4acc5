//! The one error type, and its internal form that has no source position yet.

use std::any::Any;
use std::borrow::Cow;
use std::fmt;
use std::panic::{Location, RefUnwindSafe, UnwindSafe};
use std::sync::Arc;

use cl_sys::{CL_SUCCESS, ErrorCode, LoadError, MissingSymbol, cl_int};

/// The result of anything in this crate that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// The result of internal code. See [`Fault`].
pub(crate) type Res<T> = Result<T, Fault>;

/// What kind of thing went wrong, for code that wants to react to it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The OpenCL library could not be loaded.
    NoLibrary,
    /// There is no device, or none that matches.
    NoDevice,
    /// The platform or device is too old for this, or lacks the capability.
    Unsupported,
    /// A length, range, format, option or combination of objects does not fit.
    InvalidInput,
    /// A program did not compile or link.
    Build,
    /// The program has no kernel of that name.
    NoKernel,
    /// The arguments of a launch do not match the kernel's parameters.
    Argument,
    /// The range or local memory of a launch does not fit the kernel or the device.
    WorkSize,
    /// The host or the device has too little memory or resources.
    OutOfMemory,
    /// A command failed after it was accepted, or did not run because an event it waits for failed.
    Execution,
    /// A file could not be read or written.
    Io,
    /// The driver refused a call for another reason, or gave an answer that makes no sense.
    Driver,
    /// A checked kernel was kept from doing something undefined, such as going out of bounds.
    KernelFault,
    /// A kernel has no checked form, and can only be launched with `unsafe`.
    Uncheckable,
}

impl ErrorKind {
    fn of(code: ErrorCode) -> Self {
        match code {
            ErrorCode::DEVICE_NOT_FOUND
            | ErrorCode::DEVICE_NOT_AVAILABLE
            | ErrorCode::PLATFORM_NOT_FOUND_KHR => Self::NoDevice,
            ErrorCode::COMPILER_NOT_AVAILABLE
            | ErrorCode::LINKER_NOT_AVAILABLE
            | ErrorCode::IMAGE_FORMAT_NOT_SUPPORTED => Self::Unsupported,
            ErrorCode::OUT_OF_HOST_MEMORY
            | ErrorCode::OUT_OF_RESOURCES
            | ErrorCode::MEM_OBJECT_ALLOCATION_FAILURE => Self::OutOfMemory,
            ErrorCode::BUILD_PROGRAM_FAILURE
            | ErrorCode::COMPILE_PROGRAM_FAILURE
            | ErrorCode::LINK_PROGRAM_FAILURE => Self::Build,
            ErrorCode::INVALID_KERNEL_NAME => Self::NoKernel,
            ErrorCode::INVALID_ARG_INDEX
            | ErrorCode::INVALID_ARG_SIZE
            | ErrorCode::INVALID_ARG_VALUE
            | ErrorCode::INVALID_KERNEL_ARGS => Self::Argument,
            ErrorCode::INVALID_WORK_DIMENSION
            | ErrorCode::INVALID_WORK_GROUP_SIZE
            | ErrorCode::INVALID_WORK_ITEM_SIZE
            | ErrorCode::INVALID_GLOBAL_OFFSET
            | ErrorCode::INVALID_GLOBAL_WORK_SIZE => Self::WorkSize,
            ErrorCode::EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST => Self::Execution,
            _ => Self::Driver,
        }
    }
}

#[derive(Clone)]
struct Facts {
    kind: ErrorKind,
    code: Option<ErrorCode>,
    call: Option<&'static str>,
    message: Cow<'static, str>,
    detail: Option<Arc<dyn Any + Send + Sync>>,
    location: &'static Location<'static>,
}

// The detail is never changed once it is attached. Without these no queue or event, which may hold a
// failure, could be used inside `catch_unwind`.
impl UnwindSafe for Facts {}
impl RefUnwindSafe for Facts {}

/// An error on its way to a public function.
///
/// `#[track_caller]` does not pass through closures and costs an argument in every call, so
/// internal code returns this type. The `?` that turns it into an [`Error`] in a
/// `#[track_caller]` function records the user's position.
#[derive(Clone)]
pub struct Fault(Box<Facts>);

impl Fault {
    /// A fault that this crate found by itself.
    #[cold]
    pub(crate) fn new(kind: ErrorKind, message: impl Into<Cow<'static, str>>) -> Self {
        Self(Box::new(Facts {
            kind,
            code: None,
            call: None,
            message: message.into(),
            detail: None,
            location: Location::caller(),
        }))
    }

    /// A code that the driver returned from `call`.
    #[cold]
    pub(crate) fn driver(call: &'static str, code: ErrorCode) -> Self {
        Self::new(ErrorKind::of(code), "")
            .with_call(call)
            .with_code(code)
    }

    pub(crate) fn with_kind(mut self, kind: ErrorKind) -> Self {
        self.0.kind = kind;
        self
    }

    pub(crate) fn with_code(mut self, code: ErrorCode) -> Self {
        self.0.code = Some(code);
        self
    }

    pub(crate) fn with_call(mut self, call: &'static str) -> Self {
        self.0.call = Some(call);
        self
    }

    /// States the cause, in place of the general explanation of the code.
    pub(crate) fn with_message(mut self, message: impl Into<Cow<'static, str>>) -> Self {
        self.0.message = message.into();
        self
    }

    /// Puts what was being done in front of the cause.
    pub(crate) fn about(self, subject: impl fmt::Display) -> Self {
        let message = format!("{subject}: {}", self.0.cause());
        self.with_message(message)
    }

    /// Attaches a structured value that [`Error::detail`] gives back.
    pub(crate) fn with_detail(mut self, detail: impl Any + Send + Sync) -> Self {
        self.0.detail = Some(Arc::new(detail));
        self
    }

    pub(crate) fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    pub(crate) fn code(&self) -> Option<ErrorCode> {
        self.0.code
    }
}

/// Makes a [`Fault`] of the given kind with a formatted message.
macro_rules! fault {
    ($kind:ident, $($message:tt)+) => {
        $crate::base::error::Fault::new($crate::base::error::ErrorKind::$kind, format!($($message)+))
    };
}
pub(crate) use fault;

impl Facts {
    fn cause(&self) -> &str {
        if !self.message.is_empty() || self.code.is_none() {
            return &self.message;
        }
        self.code
            .and_then(|code| code.explanation_for(self.call.unwrap_or_default()))
            .unwrap_or("the driver returned a code that is not in the registry")
    }
}

/// What went wrong, in which driver call, and at which line of your program.
///
/// `Debug` prints the same text as `Display`, so `?` in `main` and `unwrap` are readable:
///
/// ```text
/// Error: kernel `saxpy`: local size 48 does not divide global size 1000
///   clEnqueueNDRangeKernel returned CL_INVALID_WORK_GROUP_SIZE (-54)
///   at src/main.rs:14:20
/// ```
#[derive(Clone)]
pub struct Error(Box<Facts>);

impl Error {
    /// An error of your own, at the caller's position. It is for libraries that return this type.
    #[track_caller]
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Fault::new(kind, message.into()).into()
    }

    /// Turns what a raw call gives into a result. `call` is its C name, which selects the explanation.
    ///
    /// ```
    /// # let queue = cl::Queue::new(&cl::Context::auto()?)?;
    /// let api = cl::sys::load()?;
    /// // SAFETY: the queue is live.
    /// cl::Error::check("clFlush", unsafe { api.clFlush(queue.as_raw()) })?;
    /// # Ok::<(), cl::Error>(())
    /// ```
    #[track_caller]
    pub fn check(call: &'static str, result: Result<cl_int, MissingSymbol>) -> Result<()> {
        match result? {
            CL_SUCCESS => Ok(()),
            status => Err(Fault::driver(call, ErrorCode(status)).into()),
        }
    }

    /// The kind of failure.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The driver's code, or `None` if the mistake was caught before the driver saw it.
    pub fn code(&self) -> Option<ErrorCode> {
        self.0.code
    }

    /// The C name of the call that failed or was refused, if there is one.
    pub fn call(&self) -> Option<&'static str> {
        self.0.call
    }

    /// The cause alone, without the call, code and position.
    pub fn message(&self) -> &str {
        self.0.cause()
    }

    /// Where your program called this crate.
    pub fn location(&self) -> &'static Location<'static> {
        self.0.location
    }

    pub(crate) fn detail<T: Any>(&self) -> Option<&T> {
        self.0.detail.as_deref()?.downcast_ref()
    }

    /// For errors that surface away from the user's call, such as in a future.
    pub(crate) fn at(mut fault: Fault, location: &'static Location<'static>) -> Self {
        fault.0.location = location;
        Self(fault.0)
    }
}

#[doc(hidden)]
impl From<Fault> for Error {
    #[track_caller]
    fn from(fault: Fault) -> Self {
        Self::at(fault, Location::caller())
    }
}

#[doc(hidden)]
impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        Self(error.0)
    }
}

impl From<ErrorCode> for Error {
    #[track_caller]
    fn from(code: ErrorCode) -> Self {
        Fault::new(ErrorKind::of(code), "").with_code(code).into()
    }
}

impl From<MissingSymbol> for Error {
    #[track_caller]
    fn from(symbol: MissingSymbol) -> Self {
        (Fault::new(ErrorKind::Unsupported, symbol.to_string()).with_call(symbol.name())).into()
    }
}

impl From<LoadError> for Error {
    #[track_caller]
    fn from(error: LoadError) -> Self {
        Self::new(ErrorKind::NoLibrary, error.to_string())
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.message().trim_end())?;
        if let Some(code) = self.0.code {
            match self.0.call {
                Some(call) => write!(f, "\n  {call} returned ")?,
                None => f.write_str("\n  status ")?,
            }
            match code.name() {
                Some(name) => write!(f, "{name} ({})", code.0)?,
                None => write!(f, "{}", code.0)?,
            }
        }
        // It ends with the line of the launch, which says more than that of the wait.
        if self.kind() == ErrorKind::KernelFault {
            return Ok(());
        }
        write!(f, "\n  at {}", self.0.location)
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for Error {}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.0.cause())
    }
}

impl fmt::Debug for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// An [`Error`] from a call that took ownership of a value, with that value handed back.
///
/// `?` turns it into a plain [`Error`].
pub struct Rejected<T> {
    error: Error,
    value: T,
}

impl<T> Rejected<T> {
    #[track_caller]
    pub(crate) fn new(error: impl Into<Error>, value: T) -> Self {
        Self {
            error: error.into(),
            value,
        }
    }

    /// What went wrong.
    pub fn error(&self) -> &Error {
        &self.error
    }

    /// The value that the call was given.
    pub fn into_inner(self) -> T {
        self.value
    }
}

impl<T> From<Rejected<T>> for Error {
    fn from(rejected: Rejected<T>) -> Self {
        rejected.error
    }
}

impl<T> fmt::Display for Rejected<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(&self.error, f)
    }
}

impl<T> fmt::Debug for Rejected<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(&self.error, f)
    }
}

impl<T> std::error::Error for Rejected<T> {}

/// Prints a byte count in the largest binary unit that divides it, so that no figure is rounded.
pub(crate) struct Bytes(pub u64);

impl Bytes {
    const UNITS: [&str; 4] = ["bytes", "KiB", "MiB", "GiB"];

    /// An index of [`Self::UNITS`].
    fn unit(count: u64) -> u32 {
        if count == 0 {
            0
        } else {
            (count.trailing_zeros() / 10).min(3)
        }
    }

    fn show(count: u64, unit: u32) -> String {
        format!("{} {}", count >> (10 * unit), Self::UNITS[unit as usize])
    }

    /// A size and the limit that it exceeds, in one unit unless the size's larger one makes that plain.
    pub(crate) fn over_limit(size: u64, limit: u64) -> [String; 2] {
        let common = Self::unit(size).min(Self::unit(limit));
        let own = if common == 0 { 0 } else { Self::unit(size) };
        [Self::show(size, own), Self::show(limit, common)]
    }
}

impl fmt::Display for Bytes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&Self::show(self.0, Self::unit(self.0)))
    }
}

#[cfg(test)]
mod tests {
    use super::Bytes;

    #[test]
    fn a_size_and_its_limit_can_be_compared_at_a_glance() {
        for (size, limit, shown) in [
            (
                (2 << 30) + 4,
                2 << 30,
                ["2147483652 bytes", "2147483648 bytes"],
            ),
            (
                2 << 30,
                2_000_000_004,
                ["2147483648 bytes", "2000000004 bytes"],
            ),
            (4_000_000_000, 2 << 30, ["3906250 KiB", "2097152 KiB"]),
            (1 << 30, 48 << 10, ["1 GiB", "48 KiB"]),
        ] {
            assert_eq!(Bytes::over_limit(size, limit), shown);
        }
    }
}
