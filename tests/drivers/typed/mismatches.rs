//! A program that the device reads differently from the macro is refused when it is built.

use cl::vector::Float2;
use cl::{Buffer, Error, ErrorKind, Program};
use cl_tests::{context, queue};

#[cl::kernels("drivers/typed/kernels/shifting.cl")]
struct Shifting;

fn built_with(name: &str, value: &str) -> Error {
    Shifting::from_builder(Program::builder(&context()).define(name, value)).unwrap_err()
}

#[test]
fn a_parameter_that_differs_on_the_device_is_named() {
    Shifting::new(&context()).unwrap();
    for (name, value, expected) in [
        (
            "ELEMENT",
            "int",
            "takes `global const int* in` on the device, but its method was made for `global const uint *in`",
        ),
        ("SPACE", "global", "takes `global uint* in`"),
        ("SPACE", "constant", "takes `constant uint* in`"),
        ("LENGTH", "3", "made for `global char (*rows)[2]`"),
        ("SIZES", "int height, int width", "takes `int height`"),
        (
            "SIZES",
            "int width",
            "has 4 parameters on the device, but its method was made for 5",
        ),
    ] {
        let error = built_with(name, value);
        assert!(
            error
                .message()
                .starts_with("drivers/typed/kernels/shifting.cl:22: kernel `shift` "),
            "{error}"
        );
        assert!(error.message().contains(expected), "{error}");
        assert_eq!(
            (error.kind(), error.location().file()),
            (ErrorKind::Argument, file!())
        );
    }
}

#[test]
fn a_typedef_that_differs_on_the_device_is_named_though_its_size_is_the_same() {
    let error = built_with("OTHER_TYPEDEF", "1");
    assert!(
        error
            .message()
            .contains("made for `typedef float real`, but the device sees another `real`"),
        "{error}"
    );
    assert_eq!(
        (error.kind(), error.location().file()),
        (ErrorKind::Argument, file!())
    );
}

#[test]
fn a_kernel_that_the_device_lacks_is_named() {
    let error = built_with("ABSENT", "1");
    assert!(
        error
            .message()
            .contains("shifting.cl:22: no kernel `shift`"),
        "{error}"
    );
}

#[test]
fn a_build_error_points_into_the_embedded_file() {
    let error = built_with("BROKEN", "1");
    assert!(
        error
            .message()
            .contains("drivers/typed/kernels/shifting.cl:26:"),
        "{error}"
    );
    assert_eq!(error.kind(), ErrorKind::Build);
}

#[test]
fn an_assumed_macro_must_come_from_the_device_or_the_builder() {
    #[cl::kernels("drivers/typed/kernels/shifting.cl", assume(OTHER_TYPEDEF))]
    struct Assuming;

    Assuming::from_builder(Program::builder(&context()).define_flag("OTHER_TYPEDEF")).unwrap();
    let error = Assuming::new(&context()).unwrap_err();
    assert!(error.message().contains("`typedef int real`"), "{error}");
}

#[test]
fn stated_types_are_used() -> cl::Result<()> {
    #[cl::kernels("drivers/typed/kernels/stated.cl", types(line = [f32; 2], ELEMENT = f32, evaluate.pairs = Float2))]
    struct Stated;

    let queue = queue();
    let stated =
        Stated::from_builder(Program::builder(&queue.context()?).define("ELEMENT", "float"))?;
    let next = Buffer::from_slice(&queue, &[[10.0, 5.0]])?;
    let mut x = Buffer::from_slice(&queue, &[3.0])?;
    let mut pairs = Buffer::zeros(&queue, 1)?;
    // SAFETY: one work-item, which uses one element of each.
    unsafe { stated.evaluate(&queue, 1, [2.0, 1.0], &next, &mut x, &mut pairs)? };
    assert_eq!(pairs.to_vec(&queue)?, [Float2::from([0.0, 75.0])]);
    Ok(())
}

#[test]
fn a_stated_type_of_the_wrong_size_is_refused() {
    #[cl::kernels("drivers/typed/kernels/stated.cl", defines(ELEMENT = float), types(line = [f32; 3]))]
    struct TooLarge;

    let error = TooLarge::new(&context()).unwrap_err();
    assert!(
        error
            .message()
            .contains("does not give `line_t` the same size, 12 bytes"),
        "{error}"
    );
}
