//! The cost of an operation when there are ten times as many, through `cl` and in plain C.
//!
//! `CL_BENCH_LOAD` picks the loads whose title contains it.

mod cache;
mod commands;
mod objects;
mod plain;
mod rig;
mod verdict;

use cl::Device;
use cl::flags::DeviceType;

use self::plain::Plain;
use self::rig::{Cost, Rig, Turn};

/// A title, the smaller count on a CPU and on any other device, and the work through `cl` and in C.
type Load = (
    &'static str,
    [usize; 2],
    fn(&Rig, Turn) -> Cost,
    Option<plain::Load>,
);

/// A GPU takes up to a millisecond to pin memory or to create a queue, and NVIDIA stalls plain C when
/// thousands of launches wait for user events. So a GPU gets fewer of those.
#[rustfmt::skip]
const LOADS: [Load; 14] = [
    ("held with followers, one event",     [500, 500],   commands::held_by_one,  Some(plain::growth_held_by_one)),
    ("held with followers, an event each", [100, 100],   commands::held_by_each, Some(plain::growth_held_by_each)),
    ("pending user events",                [300, 50],    commands::user_events,  Some(plain::growth_user_events)),
    ("launch beside held commands",        [1000, 100],  commands::beside_held,  Some(plain::growth_beside_held)),
    ("pending readers",                    [1000, 50],   commands::readers,      Some(plain::growth_readers)),
    ("writer, for each pending reader",    [200, 20],    commands::writer,       Some(plain::growth_writer)),
    ("pending slices",                     [500, 50],    commands::slices,       Some(plain::growth_slices)),
    ("recording launches",                 [1000, 1000], commands::recording,    Some(plain::growth_recording)),
    ("live mappings",                      [500, 500],   objects::mappings,      Some(plain::growth_mappings)),
    ("pool miss beside idle blocks",       [1000, 1000], objects::pool_miss,     Some(plain::growth_allocation)),
    ("dropping pinned memory",             [4000, 50],   objects::pinned,        Some(plain::growth_pinned)),
    ("creating queues",                    [500, 20],    objects::queues,        Some(plain::growth_queues)),
    ("cache miss, cache in use",           [3000, 3000], cache::miss_in_use,     None),
    ("cache miss, cache just opened",      [3000, 3000], cache::miss_reopened,   None),
];

pub fn run(device: &Device) -> cl::Result<()> {
    let (rig, plain) = (Rig::new(device)?, Plain::new(device));
    let column = usize::from(!device.device_type()?.contains(DeviceType::CPU));
    let wanted = std::env::var("CL_BENCH_LOAD").unwrap_or_default();
    println!("growth: the median cost of one operation at each count (their ratio)");
    for (title, counts, ours, theirs) in LOADS.iter().filter(|load| load.0.contains(&wanted)) {
        // A device that cannot hold so many may still show the growth with fewer.
        for count in [counts[column], counts[column] / 10] {
            let result = verdict::compare(count, &|turn| ours(&rig, turn), &|turn| {
                plain.run(*theirs, turn.count, rig.steps(turn.stall))
            });
            let (Ok(line) | Err(line)) = &result;
            println!("{title:<34} {count:>4} to {:>5} | {line}", 10 * count);
            if result.is_ok() {
                break;
            }
        }
    }
    Ok(())
}
