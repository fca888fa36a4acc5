//! One turn of Vulkan and one of a kernel on a buffer: shared, and with a round trip through the host.

#[path = "../../../cl/examples/support/vulkan.rs"]
mod vulkan;

use cl::{Buffer, Context, Device, Program, Queue, Semaphore};

use self::vulkan::{Copy, Vulkan};
use crate::race::{race, timed};

const TURNS: usize = 10;

pub fn run(device: &Device) -> cl::Result<()> {
    let context = Context::new(device)?;
    let queue = Queue::new(&context)?;
    let kernel = Program::from_source(
        &context,
        include_str!("../../../cl/examples/kernels/vulkan.cl"),
    )?
    .kernel("step_on")?;
    for (title, len) in [
        ("64 KiB", 1 << 13),
        ("8 MiB", 1 << 20),
        ("128 MiB", 1 << 24),
    ] {
        let mut vulkan = match Vulkan::beside(device, 2 * len).unwrap() {
            Ok(vulkan) => vulkan,
            Err(missing) => {
                println!("sharing is skipped: it needs {missing}");
                return Ok(());
            }
        };
        let [memory, ready, done] = vulkan.export().unwrap();
        // SAFETY: as in the example.
        let (mut shared, ready, done) = unsafe {
            (
                Buffer::<u32>::import(&queue, memory, 2 * len)?,
                Semaphore::import(&queue, ready)?,
                Semaphore::import(&queue, done)?,
            )
        };
        let (mut own, mut turns) = (Buffer::<u32>::zeros(&queue, 2 * len)?, 0);
        vulkan.submit(false, &[Copy::FromHost], false).unwrap();
        let mut take_turns = |through_host: bool| -> cl::Result<_> {
            let (time, result) = timed(|| -> cl::Result<()> {
                for turn in 0..TURNS {
                    if through_host {
                        vulkan
                            .submit(false, &[Copy::SecondHalfOverFirst, Copy::ToHost], false)
                            .unwrap();
                        own.write(&queue, vulkan.host().unwrap())?;
                        kernel.run(&queue, len, (&mut own,))?;
                        own.read(&queue, vulkan.host().unwrap())?;
                        vulkan.submit(false, &[Copy::FromHost], false).unwrap();
                    } else {
                        vulkan
                            .submit(turn > 0, &[Copy::SecondHalfOverFirst], true)
                            .unwrap();
                        ready.wait(&queue)?;
                        shared.acquire(&queue, |both| kernel.run(&queue, len, (both,)))?;
                        done.signal(&queue)?;
                    }
                }
                vulkan.submit(!through_host, &[], false).unwrap();
                vulkan.host().unwrap();
                Ok(())
            });
            turns += TURNS;
            result.map(|()| time)
        };
        race(
            &format!("a turn each on {title}"),
            &["through the host", "shared"],
            9,
            TURNS,
            |who| take_turns(who == 0).unwrap(),
        );
        vulkan.submit(false, &[Copy::ToHost], false).unwrap();
        let expected = (0..turns).fold(0u32, |x, _| x.wrapping_mul(3).wrapping_add(7));
        assert_eq!(vulkan.host().unwrap()[len + 7], expected);
    }
    Ok(())
}
