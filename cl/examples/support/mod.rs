//! What the examples share: their size argument, their result checks and their way to end.

use std::process::ExitCode;

pub type Outcome = Result<(), Box<dyn std::error::Error + Send + Sync>>;

/// The largest size whose square the kernels can hold in an `int`.
const MAX_SIZE: usize = 46_000;

/// Runs `example` with the size given as the first argument, or else `default`.
pub fn run(default: usize, example: fn(usize) -> Outcome) -> ExitCode {
    let outcome = match std::env::args_os().nth(1) {
        None => example(default),
        Some(text) => match text.to_string_lossy().parse() {
            Ok(size @ 1..=MAX_SIZE) => example(size),
            _ => {
                Err(format!("the size must be a number from 1 to {MAX_SIZE}, not {text:?}").into())
            }
        },
    };
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}

/// Fails unless the device's value is within `tolerance` of the host's.
pub fn check(what: impl std::fmt::Display, device: f64, host: f64, tolerance: f64) -> Outcome {
    match (device - host).abs() <= tolerance {
        true => Ok(()),
        false => Err(format!("{what} is {device} on the device, but {host} on the host").into()),
    }
}
