//! A program that ends with work in flight, in the way that its two arguments name.

#![forbid(unsafe_code)]

use std::cell::RefCell;
use std::mem::forget;
use std::sync::{Mutex, mpsc};
use std::thread;
use std::time::Duration;

use cl::{Buffer, Context, Program, Queue, UserEvent};
use cl_tests::counter::Counter;

static KEPT: Mutex<Vec<Box<dyn Send>>> = Mutex::new(Vec::new());

thread_local! {
    static LOCAL: RefCell<Vec<Box<dyn Send>>> = const { RefCell::new(Vec::new()) };
}

/// Runs `body` for ever through `start`, and returns after its first turn.
fn keep_busy(
    start: impl FnOnce(Box<dyn FnOnce() + Send>),
    mut body: impl FnMut() + Send + 'static,
) {
    let (sender, started) = mpsc::channel();
    start(Box::new(move || {
        loop {
            body();
            let _ = sender.send(());
        }
    }));
    started.recv().unwrap();
}

/// Starts the `work`, and gives the objects that it uses.
fn start(work: &str) -> cl::Result<Box<dyn Send>> {
    let context = Context::auto()?;
    let (queue, counter) = (Queue::new(&context)?, Counter::new(&context));
    let mut counts = Buffer::zeros(&queue, 64)?;
    // Some drivers compile a kernel for its range on their own threads, after its first launch.
    counter.add(&queue, &mut counts, 1)?;
    queue.flush()?;
    if work != "compiling" {
        queue.finish()?;
    }
    let (other, mut spare) = (queue.clone(), Buffer::zeros(&queue, 64)?);
    let again = counter.clone();
    let round = move || {
        again.add(&other, &mut spare, 100).unwrap();
        spare.to_vec(&other).unwrap();
        Buffer::<u8>::zeros(&other, 64).unwrap();
    };
    match work {
        "compiling" => {}
        "running" => {
            for _ in 0..100 {
                counter.add(&queue, &mut counts, 100)?;
                drop(counts.read_async(&queue, vec![0; 64])?);
                queue.marker()?.on_complete(drop);
            }
        }
        "held" => {
            let gate = UserEvent::new(&context)?;
            counter.add(&queue.after([gate.event()]), &mut counts, 1)?;
            drop(counts.read_async(&queue, vec![0; 64])?);
            return Ok(Box::new((queue, counts, gate)));
        }
        "stuck" => queue.launch_native((), |()| thread::sleep(Duration::MAX))?,
        "native" => {
            queue.launch_native((), |()| std::process::exit(0))?;
            queue.finish()?;
        }
        "callback" => {
            let marker = queue.marker()?;
            keep_busy(|job| marker.on_complete(|_| job()), round);
        }
        "thread" => keep_busy(|job| drop(thread::spawn(job)), round),
        "building" => {
            let mut salt = 0;
            keep_busy(
                |job| drop(thread::spawn(job)),
                move || {
                    salt += 1;
                    let source =
                        format!("kernel void k(global float *x) {{ *x = sin(*x + {salt}); }}");
                    Program::from_source(&context, &source).unwrap();
                },
            );
        }
        _ => panic!("there is no work `{work}`"),
    }
    Ok(Box::new((queue, counts)))
}

fn main() -> cl::Result<()> {
    let [_, work, way, pause] = std::env::args().collect::<Vec<_>>().try_into().unwrap();
    let pause = Duration::from_millis(pause.parse().unwrap());
    if way == "elsewhere" {
        // The main thread never meets the crate, and the other is still there at the end.
        let (sender, started) = mpsc::channel();
        thread::spawn(move || {
            let _objects = start(&work).unwrap();
            sender.send(()).unwrap();
            thread::sleep(Duration::MAX);
        });
        started.recv().unwrap();
        thread::sleep(pause);
        return Ok(());
    }
    if way == "exit-in-thread" {
        let exit = move || {
            let _objects = start(&work).unwrap();
            thread::sleep(pause);
            std::process::exit(0)
        };
        return thread::spawn(exit).join().unwrap();
    }
    let objects = start(&work)?;
    thread::sleep(pause);
    match way.as_str() {
        "return" => drop(objects),
        "exit" => std::process::exit(0),
        "leak" => forget(objects),
        "static" => KEPT.lock().unwrap().push(objects),
        "thread-local" => LOCAL.with_borrow_mut(|kept| kept.push(objects)),
        _ => panic!("there is no way `{way}`"),
    }
    Ok(())
}
