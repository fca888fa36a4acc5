//! The work that the generator does grows in step with the registry.
//!
//! Work is counted in allocations, which unlike time are the same on every run.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

use crate::support::Case;

#[derive(Clone, Copy, Debug, Default)]
struct Use {
    allocations: isize,
    held: isize,
    peak: isize,
}

thread_local! {
    static USE: Cell<Use> = const { Cell::new(Use { allocations: 0, held: 0, peak: 0 }) };
}

fn count(allocations: isize, bytes: isize) {
    let mut now = USE.get();
    now.allocations += allocations;
    now.held += bytes;
    now.peak = now.peak.max(now.held);
    USE.set(now);
}

struct Counting;

// SAFETY: every call goes to the system's allocator as it is, and counting does not allocate.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        count(1, layout.size() as isize);
        // SAFETY: the caller upholds the same contract.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        count(0, -(layout.size() as isize));
        // SAFETY: the caller upholds the same contract.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

fn work_for(extensions: usize) -> Use {
    let each = |xml: &str| -> String {
        (0..extensions)
            .map(|n| xml.replace('#', &n.to_string()))
            .collect()
    };
    let case = Case::small()
        .add("types", &each("<type category='define'>typedef cl_bitfield <name>cl_f#</name>;</type>"))
        .add("values", &each("<enum name='CL_LAMP_Q#' value='9#'/><enum name='CL_F#_ON' value='1'/>"))
        .add("commands", &each("<command><proto>void <name>clDo#</name></proto><param>cl_f# <name>f</name></param></command>"))
        .add("extensions", &each("<extension name='cl_acme_#'><require comment='cl_f#'><enum name='CL_F#_ON'/><command name='clDo#'/></require>
            <require comment='cl_lamp_info'><enum name='CL_LAMP_Q#'/></require></extension>"));
    USE.take();
    assert_eq!(case.output().model.extensions.len(), extensions + 1);
    USE.get()
}

#[test]
fn ten_times_the_registry_takes_about_ten_times_the_work_and_memory() {
    let (small, large) = (work_for(100), work_for(1000));
    assert!(
        large.allocations < 12 * small.allocations,
        "{small:?} {large:?}"
    );
    assert!(large.peak < 12 * small.peak, "{small:?} {large:?}");
}
