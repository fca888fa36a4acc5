//! Turns the record that a checked kernel leaves into words.

use super::Module;
use super::tree::{Hazard, Purpose, Type, VariableId};
use crate::Position;

/// Where the launches of one kernel leave their faults. `prelude.cl` writes it.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct Record {
    /// Work-items race for it.
    turn: u64,
    /// The number of the launch whose fault it holds.
    pub launch: u64,
    site: u64,
    values: [u64; 3],
    work_item: [u64; 3],
    /// The number of the last launch that had a fault.
    pub latest: u64,
}

/// What went wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Kind {
    OutOfBounds,
    Misaligned,
    NullPointer,
    DivisionByZero,
    Divergence,
    ChannelType,
}

/// One work-item's first fault.
#[derive(Clone, Debug)]
pub struct Report {
    /// What went wrong.
    pub kind: Kind,
    /// Completes the sentence "kernel `name` ...".
    pub message: String,
    /// Where it went wrong.
    pub at: Position,
    /// The global id.
    pub work_item: [u64; 3],
    /// Whether it tried to write.
    pub is_write: bool,
    /// The parameter or the variable.
    pub name: Option<String>,
    /// The first element that it tried, or each coordinate of a pixel.
    pub index: Vec<i64>,
    /// The number of elements, or the size of the image.
    pub size: Vec<u64>,
}

fn verb(purpose: Purpose) -> &'static str {
    match purpose {
        Purpose::Read => "read",
        Purpose::Write | Purpose::Atomic => "wrote",
    }
}

fn joined<T: ToString>(values: &[T], separator: &str) -> String {
    Vec::from_iter(values.iter().map(T::to_string)).join(separator)
}

impl Module {
    /// The fault that `record` holds. `is_null` tells of the
    /// argument for a parameter of `kernel`.
    pub fn report(
        &self,
        kernel: &str,
        record: &Record,
        is_null: impl Fn(usize) -> bool,
    ) -> Option<Report> {
        let (site, [a, b, c]) = (self.tree.sites.get(record.site as usize)?, record.values);
        let mut report = Report {
            kind: Kind::OutOfBounds,
            message: String::new(),
            at: site.at,
            work_item: record.work_item,
            is_write: false,
            name: None,
            index: Vec::new(),
            size: Vec::new(),
        };
        if let Hazard::Memory { purpose, .. }
        | Hazard::Lane { purpose, .. }
        | Hazard::Pixel { purpose, .. } = site.hazard
        {
            report.is_write = purpose != Purpose::Read;
        }
        if let Hazard::Pixel { image, .. } | Hazard::Channels { image, .. } = site.hazard {
            report.name = Some(self.tree.variables[image].name.clone());
        }
        let name = report.name.clone().unwrap_or_default();
        report.message = match &site.hazard {
            &Hazard::Memory {
                purpose,
                size,
                align,
            } => {
                let origin = (c as usize)
                    .checked_sub(1)
                    .filter(|origin| *origin < self.tree.variables.len());
                let parameters = self
                    .find(kernel)
                    .map(|id| self.tree.parameters(id))
                    .unwrap_or_default();
                let is_null = origin.is_some_and(|origin| {
                    parameters.contains(&origin) && is_null(origin - parameters.start)
                });
                let access = Attempt {
                    offset: a as i64,
                    length: b,
                    size,
                    align,
                    is_null,
                };
                format!(
                    "{} {}",
                    verb(purpose),
                    self.describe(&mut report, origin, access)
                )
            }
            Hazard::Lane { lanes, purpose } => {
                (report.index, report.size) = (vec![a as i64], vec![u64::from(*lanes)]);
                format!(
                    "{} lane {} of a vector that has {lanes}",
                    verb(*purpose),
                    a as i64
                )
            }
            Hazard::Pixel { axes, purpose, .. } => {
                let packed = [a, b, c].into_iter().take(*axes);
                (report.index, report.size) = packed
                    .map(|both| (i64::from(both as i32), both >> 32))
                    .unzip();
                let (at, size) = (joined(&report.index, ", "), joined(&report.size, " x "));
                format!(
                    "{} pixel ({at}) of `{name}`, but `{name}` has {size} pixels",
                    verb(*purpose)
                )
            }
            Hazard::Channels { function, .. } => {
                (report.kind, report.is_write) = (Kind::ChannelType, function.starts_with("write"));
                format!(
                    "called `{function}` on `{name}`, whose channels hold another kind of number"
                )
            }
            Hazard::Division => {
                report.kind = Kind::DivisionByZero;
                "divided an integer by zero".into()
            }
            Hazard::Branch => return None,
            Hazard::Divergence { function } => {
                report.kind = Kind::Divergence;
                format!("reached `{function}` with only some work-items of a group")
            }
            Hazard::Disagreement { function } => {
                report.kind = Kind::Divergence;
                format!("gave `{function}` different ids in one group")
            }
            Hazard::WorkItem { function } => {
                (report.index, report.size) = (vec![a as i64], vec![b]);
                format!("gave `{function}` the id {a}, but the group has {b} work-items")
            }
        };
        Some(report)
    }

    /// What an access to the allocation `origin` tried, and why it could not.
    fn describe(&self, report: &mut Report, origin: Option<VariableId>, access: Attempt) -> String {
        let Some(variable) = origin.map(|origin| &self.tree.variables[origin]) else {
            report.kind = Kind::NullPointer;
            return "through a null pointer".into();
        };
        let element = match &variable.object.ty {
            Type::Pointer(to) => &to.ty,
            ty => ty.innermost(),
        };
        let Attempt {
            offset,
            length,
            size,
            align,
            is_null,
        } = access;
        let (unit, end) = (element.size().max(1), i128::from(offset) + i128::from(size));
        let (first, last) = (
            offset.div_euclid(unit as i64),
            (end - 1).div_euclid(unit.into()),
        );
        let name = if variable.name.is_empty() {
            "<unnamed>"
        } else {
            &variable.name
        };
        (report.name, report.index, report.size) =
            (Some(name.into()), vec![first], vec![length / unit]);
        let tried = match last == first.into() {
            true => format!("`{name}[{first}]`"),
            false => format!("`{name}[{first}..{}]`", last + 1),
        };
        if is_null {
            report.kind = Kind::NullPointer;
            return format!("{tried}, but `{name}` is null");
        }
        if offset >= 0 && end <= length.into() {
            report.kind = Kind::Misaligned;
            return format!(
                "{size} bytes at byte {offset} of `{name}`, where the address is no multiple of {align}"
            );
        }
        let plural = if length / unit == 1 { "" } else { "s" };
        format!(
            "{tried}, but `{name}` has {} element{plural}",
            length / unit
        )
    }
}

/// An access to memory that was not allowed. All are in bytes.
struct Attempt {
    offset: i64,
    length: u64,
    size: u64,
    align: u64,
    is_null: bool,
}
