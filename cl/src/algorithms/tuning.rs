//! Which kernels a device runs, and with which sizes.

use crate::base::error::{Res, fault};
use crate::device::Device;
use crate::flags::DeviceType;

const VARIABLE: &str = "CL_TUNING";

/// How the kernels are written.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Path {
    /// A group is one work-item, with a plain loop over its chunk.
    Cpu,
    /// Work-items share only local memory.
    Portable,
    SubGroups,
}

const PATHS: [(&str, Path); 3] = [
    ("cpu", Path::Cpu),
    ("portable", Path::Portable),
    ("sub_groups", Path::SubGroups),
];

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Family {
    Map,
    Reduce,
    Scan,
    Select,
    Histogram,
    Sort,
    SortPairs,
    Merge,
}

/// The work-items of a group; the elements of 4 bytes that each has in a tile; the groups for each compute unit.
type Sizes = [usize; 3];

/// In the order of [`Family`], with the sizes in that of [`Path`]. Those for sub-groups are measured on an H100.
#[rustfmt::skip]
const TABLE: [(&str, [Sizes; 3]); 8] = [
    ("map",        [[1,  2048, 8], [128, 4, 4096], [256,  8, 4096]]),
    ("reduce",     [[1,  4096, 4], [256, 4,   16], [512, 16,    4]]),
    ("scan",       [[1,  4096, 4], [128, 8,   16], [256, 32,    8]]),
    ("select",     [[1,  4096, 4], [128, 8,   16], [256, 32,    8]]),
    ("histogram",  [[1,  4096, 2], [256, 4,    8], [256, 16,    8]]),
    ("sort",       [[1, 16384, 2], [128, 8,    4], [256, 32,    4]]),
    ("sort_pairs", [[1, 16384, 2], [128, 8,    4], [256, 24,    4]]),
    ("merge",      [[1,  1024, 4], [ 64, 16, 4096], [128, 16, 4096]]),
];

/// From this length on, indices have 64 bits. The top two bits of a narrow one are flags while sorting.
const WIDE_FROM: usize = 1 << 30;

pub(super) struct Tuning {
    pub path: Path,
    /// The work-items of a team.
    pub lanes: usize,
    pub has_ptx: bool,
    /// Whether a group may wait for an earlier one.
    pub looks_back: bool,
    wide_from: usize,
    sizes: [Sizes; 8],
    units: usize,
    largest_group: usize,
    local_bytes: usize,
}

/// The sizes of one program's kernels.
#[derive(Clone, Copy)]
pub(super) struct Shape {
    pub group: usize,
    /// A work-item has so many runs of `run` consecutive rows in a tile.
    pub runs: usize,
    pub run: usize,
    most_groups: usize,
}

/// What a program's kernels hold, in bytes.
pub(super) struct Load {
    /// The largest element that is read or written in runs.
    pub streamed: usize,
    /// The largest value that a work-item keeps for each of its rows.
    pub kept: usize,
    /// Local memory for each row of a tile, for each team, and besides.
    pub local: [usize; 3],
}

impl Shape {
    pub(super) fn tile(&self) -> usize {
        self.group * self.runs * self.run
    }

    pub(super) fn tiles(&self, len: usize) -> usize {
        len.div_ceil(self.tile()).max(1)
    }

    /// How many groups share `len` rows. None gets more than about 2^31.
    pub(super) fn chunks(&self, len: usize) -> usize {
        self.tiles(len)
            .min(self.most_groups.max(len.div_ceil(1 << 31)))
    }
}

/// The size that the device's sub-groups can be held to, and whether that takes PTX.
fn sub_groups(device: &Device) -> Res<Option<(usize, bool)>> {
    let has = |name| device.has_extension(name);
    if has("cl_nv_compiler_options") && has("cl_nv_device_attribute_query") {
        return Ok((device.compute_capability_major_nv()? >= 7).then_some((32, true)));
    }
    // PoCL has both, but there a sub-group's functions need the whole group.
    if has("cl_intel_subgroups")
        && has("cl_intel_required_subgroup_size")
        && has("cl_intel_spirv_subgroups")
    {
        return Ok(device
            .sub_group_sizes_intel()?
            .contains(&16)
            .then_some((16, false)));
    }
    Ok(None)
}

impl Tuning {
    pub(super) fn of(device: &Device) -> Res<Self> {
        let (sub_groups, kind) = (sub_groups(device)?, device.device_type()?);
        let settings = std::env::var_os(VARIABLE).unwrap_or_default();
        let settings = settings.to_string_lossy();
        let settings = || {
            settings
                .split(',')
                .map(str::trim)
                .filter(|it| !it.is_empty())
        };
        let named = |setting: &str| Some(PATHS.iter().find(|row| row.0 == setting)?.1);
        let path = settings()
            .rev()
            .find_map(named)
            .unwrap_or(match sub_groups {
                _ if kind.contains(DeviceType::CPU) && !kind.contains(DeviceType::GPU) => Path::Cpu,
                Some(_) => Path::SubGroups,
                None => Path::Portable,
            });
        let (lanes, has_ptx) = match path {
            Path::Cpu | Path::Portable => (1, false),
            Path::SubGroups => sub_groups.ok_or_else(|| {
                let name = &device.facts().name;
                fault!(
                    Unsupported,
                    "{VARIABLE} asks for `sub_groups`, which device `{name}` cannot run"
                )
            })?,
        };
        let mut tuning = Self {
            path,
            lanes,
            has_ptx,
            looks_back: path == Path::SubGroups && !device.quirks().work_groups_may_starve,
            wide_from: WIDE_FROM,
            sizes: TABLE.map(|(_, sizes)| sizes[path as usize]),
            units: device.max_compute_units()?.max(1) as usize,
            largest_group: device.max_work_group_size()?,
            local_bytes: device.facts().local_memory.min(48 << 10) as usize,
        };
        for setting in settings().filter(|setting| named(setting).is_none()) {
            tuning.amend(setting).ok_or_else(|| {
                fault!(
                    InvalidInput,
                    "{VARIABLE} has `{setting}`, which is not `{}`, `wide`, or sizes such as `scan=256x16x8` that this \
                     path can run, for one of: {}",
                    PATHS.map(|row| row.0).join("`, `"),
                    TABLE.map(|row| row.0).join(", ")
                )
            })?;
        }
        Ok(tuning)
    }

    fn amend(&mut self, setting: &str) -> Option<()> {
        if setting == "wide" {
            self.wide_from = 0;
            return Some(());
        }
        let (family, sizes) = setting.split_once('=')?;
        let sizes: Option<Vec<usize>> = sizes.split('x').map(|size| size.parse().ok()).collect();
        let sizes @ [group, items, per_unit] = sizes?.try_into().ok()?;
        let fits = match self.path {
            Path::Cpu => group == 1 && items % 16 == 0 && (16..=1 << 20).contains(&items),
            _ => group % 32 == 0 && (32..=1024).contains(&group) && (1..=32).contains(&items),
        };
        self.sizes[TABLE.iter().position(|row| row.0 == family)?] = sizes;
        (fits && (1..=4096).contains(&per_unit)).then_some(())
    }

    pub(super) fn is_wide(&self, len: usize) -> bool {
        len >= self.wide_from
    }

    /// How many bits a pass of the radix sort takes. A group has a work-item for each digit.
    pub(super) fn digit_bits(&self) -> usize {
        if self.path == Path::Portable { 4 } else { 8 }
    }

    /// The tuned sizes, made smaller until they fit.
    pub(super) fn shape(&self, family: Family, load: &Load) -> Res<Shape> {
        let [mut group, mut items, per_unit] = self.sizes[family as usize];
        let (most_groups, mut run) = (self.units * per_unit, 1);
        if self.path != Path::Cpu {
            let is_sort = matches!(family, Family::Sort | Family::SortPairs);
            let least = if is_sort {
                1 << self.digit_bits()
            } else {
                self.lanes.max(2)
            };
            let [per_row, per_team, fixed] = load.local;
            let local = |group: usize, items: usize| match is_sort {
                // The teams' counters and the tile take turns.
                true => {
                    (group * items * per_row).max(group / self.lanes * per_team)
                        + 8 * group / self.lanes
                        + fixed
                }
                false => group * items * per_row + group / self.lanes * per_team + fixed,
            };
            items = (items * 4 / load.kept.max(4)).max(1);
            while group >= least
                && (group > self.largest_group || local(group, items) > self.local_bytes)
            {
                match items > 1
                    && group <= self.largest_group
                    && local(group, 1) <= self.local_bytes
                {
                    true => items -= 1,
                    false => group = (group / 2) / self.lanes * self.lanes,
                }
            }
            if group < least {
                return Err(fault!(
                    Unsupported,
                    "the device has no room for groups of {least} work-items; try {VARIABLE}=cpu"
                ));
            }
            while run * 2 * load.streamed <= 16 && items % (run * 2) == 0 {
                run *= 2;
            }
        }
        let runs = items / run;
        Ok(Shape {
            group,
            runs,
            run,
            most_groups,
        })
    }
}
