//! Runs the same work through `cl`, plain C, opencl3 and ocl, and prints medians and ratios.
//!
//! `cl-bench [GROUP]...` measures the device that `CL_DEVICE` names. It needs only an OpenCL loader.

mod algorithms;
mod checked;
mod contenders;
mod growth;
mod pipeline;
mod race;
mod replay;
mod sharing;

use cl::{Buffer, BufferPool, Device, Pinned, Program, ProgramCache};

use self::contenders::{
    Contender, Ocl, Opencl3, Ours, Plain, SOURCE, plain_fill, plain_pin, plain_stub,
};
use self::race::{allocations, race, show, timed};

const NAMES: [&str; 4] = ["C", "cl", "opencl3", "ocl"];
const MIB: usize = 1 << 20;

type Group = fn(&mut Field) -> cl::Result<()>;

/// These take long, so they run only when they are named.
const ON_REQUEST: [&str; 3] = ["algorithms", "sweep", "growth"];

/// After the stubs, kernels no longer have the arguments that their bindings think they have, so those
/// come last.
const GROUPS: [(&str, Group); 14] = [
    ("launch", launch),
    ("small", small),
    ("transfer", transfer),
    ("pinned", pinned),
    ("pipeline", |field| pipeline::run(&field.device)),
    ("pool", pool),
    ("cache", cache),
    ("checked", checked),
    ("algorithms", |field| algorithms::run(&field.device)),
    ("replay", |field| replay::run(&field.device)),
    ("sharing", |field| sharing::run(&field.device)),
    ("sweep", sweep),
    ("growth", |field| growth::run(&field.device)),
    ("stub", stub),
];

struct Field {
    device: Device,
    plain: Plain,
    ours: Ours,
    opencl3: Opencl3,
    ocl: Ocl,
}

impl Field {
    fn get(&mut self, who: usize) -> &mut dyn Contender {
        let all: [&mut dyn Contender; 4] = [
            &mut self.plain,
            &mut self.ours,
            &mut self.opencl3,
            &mut self.ocl,
        ];
        all.into_iter().nth(who).expect("one of `NAMES`")
    }
}

fn pattern(size: usize) -> Vec<u32> {
    (0..size as u32 / 4)
        .map(|i| i.wrapping_mul(2_654_435_761))
        .collect()
}

const LAUNCHES: [(&str, bool); 2] = [("new scalar", false), ("all arguments new", true)];

fn launch(field: &mut Field) -> cl::Result<()> {
    for (title, alternate) in LAUNCHES {
        race(&format!("launch, {title}"), &NAMES, 41, 1000, |who| {
            let (time, last) = timed(|| field.get(who).launch(1000, alternate));
            assert_eq!(last, 1000.0);
            time
        });
    }
    Ok(())
}

fn checked(field: &mut Field) -> cl::Result<()> {
    for (title, alternate) in LAUNCHES {
        race(
            &format!("run, {title}"),
            &["C", "launch", "run"],
            41,
            1000,
            |who| {
                field.ours.is_checked = who == 2;
                timed(|| field.get(who.min(1)).launch(1000, alternate)).0
            },
        );
    }
    field.ours.is_checked = false;
    checked::run(&field.device)
}

fn stub(field: &mut Field) -> cl::Result<()> {
    const COUNT: usize = 20_000;
    // The checked form is built by the real driver.
    field.ours.is_checked = true;
    field.ours.launch(1, false);
    for (title, alternate) in LAUNCHES {
        race(
            &format!("stubbed run, {title}"),
            &["C", "launch", "run"],
            101,
            COUNT,
            |who| {
                field.ours.is_checked = who == 2;
                plain_stub(field.plain, 1);
                let (time, _) = timed(|| field.get(who.min(1)).launch(COUNT, alternate));
                plain_stub(field.plain, 0);
                field.ours.is_checked = false;
                time
            },
        );
        let mut counts = [const { String::new() }; 4];
        race(
            &format!("stubbed launch, {title}"),
            &NAMES,
            101,
            COUNT,
            |who| {
                plain_stub(field.plain, 1);
                let before = allocations();
                let (time, _) = timed(|| field.get(who).launch(COUNT, alternate));
                let (allocations, calls) = (allocations() - before, plain_stub(field.plain, 0));
                counts[who] = format!(
                    "{} {}; {}",
                    NAMES[who],
                    allocations / COUNT as u64,
                    calls / COUNT as u64
                );
                time
            },
        );
        println!(
            "{:<40} | {}",
            "  allocations; driver calls",
            counts.join(" | ")
        );
    }
    Ok(())
}

fn small(field: &mut Field) -> cl::Result<()> {
    let units = u64::from(field.device.max_compute_units()?);
    race("scalar query", &NAMES, 201, 50_000, |who| {
        let (time, sum) = timed(|| field.get(who).query(50_000));
        assert_eq!(sum, 50_000 * units);
        time
    });
    transfers(field, &NAMES, 4 << 10, 41);
    Ok(())
}

/// Races `write`, `read` and `to_vec` of `size` bytes.
fn transfers(field: &mut Field, names: &[&str], size: usize, rounds: usize) {
    let (data, repeats) = (pattern(size), (4 * MIB / size).clamp(1, 200));
    let mut back = data.clone();
    let label = if size < MIB {
        format!("{} KiB", size >> 10)
    } else {
        format!("{} MiB", size / MIB)
    };
    (0..names.len()).for_each(|who| field.get(who).resize(data.len()));
    race(&format!("write {label}"), names, rounds, repeats, |who| {
        timed(|| (0..repeats).for_each(|_| field.get(who).write(&data))).0
    });
    race(&format!("read {label}"), names, rounds, repeats, |who| {
        back.fill(1);
        let (time, ()) = timed(|| (0..repeats).for_each(|_| field.get(who).read(&mut back)));
        assert!(back == data);
        time
    });
    race(&format!("to_vec {label}"), names, rounds, repeats, |who| {
        let (time, last) =
            timed(|| (0..repeats).fold(Vec::new(), |_, _| field.get(who).read_fresh(data.len())));
        assert!(last == data);
        time
    });
    (0..names.len()).for_each(|who| field.get(who).resize(1));
}

fn transfer(field: &mut Field) -> cl::Result<()> {
    transfers(field, &NAMES, 256 * MIB, 9);
    for size in [16 * MIB, 256 * MIB] {
        let (data, mut fresh) = (pattern(size), Ours::new(&field.device)?);
        fresh.resize(data.len());
        fresh.queue.finish()?;
        let [first, second] = [(); 2].map(|()| show(timed(|| fresh.write(&data)).0.as_secs_f64()));
        println!(
            "{:<40} | first {first} | second {second}",
            format!("write {} MiB in a new context", size / MIB)
        );
    }
    Ok(())
}

fn sweep(field: &mut Field) -> cl::Result<()> {
    let limit = field.device.max_mem_alloc_size()?;
    for size in (12..=30)
        .map(|shift| 1usize << shift)
        .filter(|size| *size as u64 <= limit)
    {
        transfers(
            field,
            &NAMES[..2],
            size,
            if size > 64 * MIB { 5 } else { 15 },
        );
    }
    Ok(())
}

fn pinned(field: &mut Field) -> cl::Result<()> {
    let data = pattern(256 * MIB);
    let mut ours = Pinned::from_slice(&field.ours.context, &data)?;
    // SAFETY: the mapping has this size, is written before it is read, and lasts until the next pin.
    let theirs =
        unsafe { std::slice::from_raw_parts_mut(plain_pin(field.plain, 256 * MIB), data.len()) };
    theirs.copy_from_slice(&data);
    let hosts = [theirs, &mut ours[..]];
    (0..2).for_each(|who| field.get(who).resize(data.len()));
    race("pinned write 256 MiB", &NAMES[..2], 11, 1, |who| {
        timed(|| field.get(who).write(hosts[who])).0
    });
    race("pinned read 256 MiB", &NAMES[..2], 11, 1, |who| {
        hosts[who][1] = 0;
        timed(|| field.get(who).read(hosts[who])).0
    });
    assert!(hosts.iter().all(|host| **host == data));
    plain_pin(field.plain, 0);
    Ok(())
}

fn pool(field: &mut Field) -> cl::Result<()> {
    field.plain.resize(4 * MIB);
    let Ours { context, queue, .. } = &field.ours;
    let pool = BufferPool::new(context, 64 * MIB);
    let builders = [Buffer::<f32>::builder(), Buffer::builder().pool(&pool)];
    let once = |who: usize| match who {
        0 | 3 => plain_fill(field.plain, 16 * MIB, 1.5, (who == 0).into()),
        _ => builders[who - 1]
            .filled(queue, 4 * MIB, 1.5)
            .and_then(|_used| queue.finish())
            .unwrap(),
    };
    let names = ["C", "cl", "cl pool", "C, one buffer"];
    race("allocate, fill and drop 16 MiB", &names, 41, 20, |who| {
        timed(|| (0..20).for_each(|_| once(who))).0
    });
    assert!(
        builders[1]
            .filled(queue, 4 * MIB, 2.5)?
            .to_vec(queue)?
            .iter()
            .all(|x| *x == 2.5)
    );
    Ok(())
}

fn cache(field: &mut Field) -> cl::Result<()> {
    let folder = std::env::temp_dir().join(format!("cl-bench-{}", std::process::id()));
    let cache = ProgramCache::open(&folder)?;
    let ours = |cache: Option<&ProgramCache>| {
        let program = Program::builder(&field.ours.context)
            .source(SOURCE)
            .cache(cache)
            .build()
            .unwrap();
        assert_eq!(program.kernel("axpy").unwrap().name(), "axpy");
    };
    race(
        "build with the driver's cache warm",
        &["C", "cl", "cl cache"],
        15,
        1,
        |who| {
            timed(|| {
                if who == 0 {
                    field.plain.build(SOURCE)
                } else {
                    ours((who == 2).then_some(&cache))
                }
            })
            .0
        },
    );
    let _ = std::fs::remove_dir_all(folder);
    Ok(())
}

fn main() -> cl::Result<()> {
    let chosen: Vec<String> = std::env::args().skip(1).collect();
    if let Some(unknown) = chosen
        .iter()
        .find(|word| GROUPS.iter().all(|(name, _)| name != word))
    {
        eprintln!(
            "there is no group `{unknown}`; there are {}",
            GROUPS.map(|(name, _)| name).join(", ")
        );
        std::process::exit(2);
    }
    let device = Device::auto()?;
    let threads = std::thread::available_parallelism().map_or(1, usize::from);
    println!(
        "{}, driver {}, {threads} host threads",
        device.name()?,
        device.driver_version()?
    );
    println!("median ±half the interquartile range (time as a ratio to the first)");
    let (plain, ours) = (Plain::new(&device), Ours::new(&device)?);
    let mut field = Field {
        plain,
        ours,
        opencl3: Opencl3::new(&device),
        ocl: Ocl::new(&device),
        device,
    };
    for (name, group) in GROUPS {
        if chosen.iter().any(|word| word == name)
            || (chosen.is_empty() && !ON_REQUEST.contains(&name))
        {
            group(&mut field)?;
        }
    }
    Ok(())
}
