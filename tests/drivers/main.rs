//! The safe crate on a real driver. Inputs are embedded, so the program can be copied to any machine.
