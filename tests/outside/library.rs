//! A generic library with one kernel, as its author would write it.

use crate::scratch::Crate;

const LIBRARY: &str = r#"
#![forbid(unsafe_code)]
#![deny(warnings)]
use cl::{Buffer, BufferSlice, CType, Error, ErrorKind, NdRange, Queue};

#[cl::kernels("add.cl", checked)]
struct Kernels<T>;

pub fn add<T: CType>(queue: &Queue, a: &BufferSlice<T>, b: &BufferSlice<T>) -> cl::Result<Buffer<T>> {
    if a.len() != b.len() {
        return Err(Error::new(ErrorKind::InvalidInput, "the lengths differ"));
    }
    let kernels = a.context()?.cached(Kernels::<T>::new)?;
    let mut sum = Buffer::zeros(queue, a.len())?;
    kernels.add(queue, NdRange::new(a.len()).round_up(64), a.len() as u64, a, b, &mut sum)?;
    Ok(sum)
}
"#;

const KERNEL: &str = "kernel void add(ulong n, global T *a, global T *b, global T *sum) {
    size_t i = get_global_id(0);
    if (i < n) sum[i] = a[i] + b[i];
}";

const USER: &str = r#"
fn main() -> cl::Result<()> {
    let queue = cl::Queue::new(&cl::Context::auto()?)?;
    let (ints, floats) = (cl::Buffer::from_slice(&queue, &[1, 2, 3])?, cl::Buffer::from_slice(&queue, &[0.25f32])?);
    print!("{:?}", library::add(&queue, &ints, &ints)?.to_vec(&queue)?);
    print!("{:?}", library::add(&queue, &floats, &floats)?.to_vec(&queue)?);
    print!("{}", library::add(&queue, &ints, &ints.slice(1..)?).unwrap_err().message());
    Ok(())
}
"#;

#[test]
fn it_needs_no_unsafe_no_static_and_no_panic() {
    let user = Crate::new("library");
    user.write("add.cl", KERNEL);
    user.write("src/lib.rs", LIBRARY);
    user.write("src/main.rs", USER);
    assert_eq!(user.run(), "[2, 4, 6][0.5]the lengths differ");
}
