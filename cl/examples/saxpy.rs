//! The smallest complete program: `y += a * x` on the default device.

#![forbid(unsafe_code)]

use cl::{Buffer, Context, Program, Queue};

const SOURCE: &str = "kernel void saxpy(float a, global const float *x, global float *y) {
    size_t i = get_global_id(0);
    y[i] += a * x[i];
}";

fn main() -> cl::Result<()> {
    let context = Context::auto()?;
    let queue = Queue::new(&context)?;
    let saxpy = Program::from_source(&context, SOURCE)?.kernel("saxpy")?;
    let x = Buffer::from_slice(&queue, &[1.0f32, 2.0, 3.0])?;
    let mut y = Buffer::<f32>::zeros(&queue, x.len())?;
    saxpy.run(&queue, x.len(), (2.0f32, &x, &mut y))?;
    assert_eq!(y.to_vec(&queue)?, [2.0, 4.0, 6.0]);
    println!("saxpy is right on {}", queue.device()?.name()?);
    Ok(())
}
