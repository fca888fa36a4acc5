//! The way into `growth.c`.

use std::ffi::{CString, c_char, c_int, c_void};

use super::rig::{Cost, SOURCE, Stop};

/// Takes the count and the steps of a stall, and gives the seconds that one operation took.
pub type Load = extern "C" fn(&Plain, usize, u32) -> f64;

macro_rules! loads {
    ($($name:ident)*) => {
        unsafe extern "C" {
            $(pub safe fn $name(plain: &Plain, count: usize, steps: u32) -> f64;)*
        }
    };
}

loads! {
    growth_held_by_one growth_held_by_each growth_user_events growth_beside_held growth_readers
    growth_writer growth_slices growth_recording growth_mappings growth_allocation growth_pinned
    growth_queues
}

unsafe extern "C" {
    fn growth_new(device: *mut c_void, source: *const c_char) -> Option<&'static Plain>;
    safe fn growth_take_status() -> c_int;
}

/// The state of `growth.c`, which lives as long as the process.
#[repr(C)]
pub struct Plain([*mut c_void; 0]);

impl Plain {
    pub fn new(device: &cl::Device) -> &'static Self {
        let source = CString::new(SOURCE).unwrap();
        // SAFETY: the device is live, and the source ends in NUL.
        let plain = unsafe { growth_new(device.as_raw().cast(), source.as_ptr()) };
        plain.unwrap_or_else(|| panic!("growth.c cannot start: status {}", growth_take_status()))
    }

    pub fn run(&self, load: Option<Load>, count: usize, steps: u32) -> Cost {
        let cost = load.map(|load| load(self, count, steps));
        // The positive numbers are those of the enum in `growth.c`.
        let reason = match (cost, growth_take_status()) {
            (Some(cost), 0) => return Ok(cost),
            (_, 1) => return Err(Stop::StallEnded),
            (None, _) | (_, 2) => "has no equivalent".into(),
            (_, 3) => "got a wrong result".into(),
            (_, 4) => "would hang this driver".into(),
            (_, code) => format!("failed with status {code}"),
        };
        Err(Stop::Cannot(reason))
    }
}
