//! What a checked kernel did wrong, as values and as text.

use std::fmt;
use std::panic::Location;
use std::sync::Arc;

use cl_lang::checked::{Kind, Record, Report};

use crate::base::error::{Error, ErrorKind, Fault};
use crate::program::Reading;
use crate::sched::Witness;

/// What a kernel was kept from doing in [`Kernel::run`](crate::Kernel::run).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum KernelFaultKind {
    /// It went outside a buffer, an array, a vector, an image or its group.
    OutOfBounds,
    /// It used a pointer that is not aligned for its type.
    Misaligned,
    /// It used a null pointer.
    NullPointer,
    /// It divided an integer by zero.
    DivisionByZero,
    /// Only some work-items of a group would have reached a barrier or a group function, or they named
    /// different work-items in a broadcast.
    Divergence,
    /// It read or wrote an image as another kind of number than its channels hold.
    ChannelType,
}

/// The first fault of one work-item of a checked launch. Get it from [`Error::kernel_fault`].
///
/// If several work-items had one, it may be that of any. It prints as the error does:
///
/// ```text
/// kernel `blur` wrote `out[1024]`, but `out` has 1024 elements
/// kernels/blur.cl:12:5, in work-item (1024, 0)
///  12 |     out[i] = sum / 9;
///     |     ^
///   launched at src/main.rs:20:10
/// ```
#[derive(Clone)]
pub struct KernelFault {
    kernel: String,
    report: Report,
    file: String,
    line: usize,
    excerpt: String,
    work_item: Vec<usize>,
    launched_at: &'static Location<'static>,
}

impl Error {
    /// The parts of an error of the kind [`ErrorKind::KernelFault`].
    pub fn kernel_fault(&self) -> Option<&KernelFault> {
        self.detail()
    }
}

/// All that a fault's report says of the launch. Launches that agree in it share a record.
#[derive(PartialEq)]
pub(super) struct Caller {
    pub launched_at: &'static Location<'static>,
    pub axes: usize,
    /// The positions of the arguments that are null.
    pub nulls: Vec<usize>,
}

pub(super) struct Reporter {
    pub kernel: String,
    pub reading: Arc<Reading>,
    pub caller: Caller,
}

impl Witness for Reporter {
    fn kernel(&self) -> &str {
        &self.kernel
    }

    fn describe(&self, record: &Record) -> Option<Fault> {
        let Self {
            kernel,
            reading,
            caller,
        } = self;
        let report =
            (reading.module).report(kernel, record, |index| caller.nulls.contains(&index))?;
        let (line, excerpt) = reading.locate(report.at);
        let ids = &report.work_item[..caller.axes];
        let fault = KernelFault {
            kernel: kernel.clone(),
            file: line.file.into(),
            line: line.number,
            excerpt,
            work_item: ids.iter().map(|id| *id as usize).collect(),
            launched_at: caller.launched_at,
            report,
        };
        Some(Fault::new(ErrorKind::KernelFault, fault.to_string()).with_detail(fault))
    }
}

impl KernelFault {
    /// What went wrong.
    pub fn kind(&self) -> KernelFaultKind {
        match self.report.kind {
            Kind::OutOfBounds => KernelFaultKind::OutOfBounds,
            Kind::Misaligned => KernelFaultKind::Misaligned,
            Kind::NullPointer => KernelFaultKind::NullPointer,
            Kind::DivisionByZero => KernelFaultKind::DivisionByZero,
            Kind::Divergence => KernelFaultKind::Divergence,
            Kind::ChannelType => KernelFaultKind::ChannelType,
        }
    }

    /// The kernel's name.
    pub fn kernel(&self) -> &str {
        &self.kernel
    }

    /// The name of the parameter or variable whose memory it used, if the fault is about one.
    pub fn variable(&self) -> Option<&str> {
        self.report.name.as_deref()
    }

    /// Whether it tried to write.
    pub fn is_write(&self) -> bool {
        self.report.is_write
    }

    /// The element that it tried, or the coordinates of the pixel. Empty if the fault is about neither.
    ///
    /// An array of several dimensions counts as one of all its elements.
    pub fn index(&self) -> &[i64] {
        &self.report.index
    }

    /// How many elements or pixels there are, for each number of the [`index`](Self::index).
    pub fn size(&self) -> &[u64] {
        &self.report.size
    }

    /// The path or name of the source or header; `<source>` for text that was given no name.
    pub fn file(&self) -> &str {
        &self.file
    }

    /// The line in that file, counted from 1.
    pub fn line(&self) -> usize {
        self.line
    }

    /// The character in that line, counted from 1.
    pub fn column(&self) -> usize {
        self.report.at.column as usize
    }

    /// The work-item's global id, in as many dimensions as the launch had. Empty for an algorithm.
    pub fn work_item(&self) -> &[usize] {
        &self.work_item
    }

    /// Where your program launched the kernel, or recorded the launch.
    pub fn launched_at(&self) -> &'static Location<'static> {
        self.launched_at
    }
}

impl fmt::Display for KernelFault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let ids = Vec::from_iter(self.work_item.iter().map(usize::to_string)).join(", ");
        writeln!(f, "kernel `{}` {}", self.kernel, self.report.message)?;
        write!(f, "{}:{}:{}", self.file, self.line, self.column())?;
        if !ids.is_empty() {
            write!(f, ", in work-item ({ids})")?;
        }
        write!(f, "\n{}\n  launched at {}", self.excerpt, self.launched_at)
    }
}

impl fmt::Debug for KernelFault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
