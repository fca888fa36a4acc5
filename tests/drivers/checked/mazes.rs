//! Random branches, loops and jumps around barriers, against a model on the host.
//!
//! A CPU driver cuts a kernel up at its barriers. If it then takes one work-item's way at a check for that
//! of all, the others go out of bounds or their faults are lost.

use std::ops::ControlFlow;

use cl::{Buffer, NdRange};

use super::{Guarded, kernel};
use crate::ordering::rig::Random;

const GROUP: usize = 8;
/// The first work-items are outside one buffer, and the last outside the other.
const LEN: usize = 5;

enum Step {
    Barrier,
    /// The work-items whose bit is set in the mask fold a number into their element of one buffer.
    Fold {
        buffer: usize,
        mask: u8,
        term: u32,
    },
    If {
        bit: usize,
        is_loaded: bool,
        then: Vec<Step>,
        otherwise: Vec<Step>,
    },
    Loop {
        bit: usize,
        body: Vec<Step>,
    },
    Jump(&'static str),
}

fn maze(random: &mut Random, depth: usize, in_loop: bool) -> Vec<Step> {
    let step = |random: &mut Random| match random.below(if depth == 0 { 5 } else { 10 }) {
        0 | 1 => Step::Barrier,
        2..=4 => Step::Fold {
            buffer: random.below(2),
            mask: [0xFF, 0x18, random.below(256) as u8][random.below(3)],
            term: random.below(100) as u32,
        },
        5 => Step::Loop {
            bit: random.below(8),
            body: maze(random, depth - 1, true),
        },
        kind => {
            let mut then = maze(random, depth - 1, in_loop);
            let jumps = if in_loop {
                &["return", "break", "continue"][..]
            } else {
                &["return"]
            };
            then.extend((kind == 6).then(|| Step::Jump(jumps[random.below(jumps.len())])));
            Step::If {
                bit: random.below(8),
                is_loaded: random.below(3) == 0,
                then,
                otherwise: if kind == 7 {
                    maze(random, depth - 1, in_loop)
                } else {
                    Vec::new()
                },
            }
        }
    };
    Vec::from_iter((0..=random.below(3)).map(|_| step(random)))
}

fn text(steps: &[Step]) -> String {
    String::from_iter(steps.iter().map(|step| match step {
        Step::Barrier => "barrier(CLK_GLOBAL_MEM_FENCE);\n".into(),
        Step::Fold { buffer, mask, term } => {
            let element = ["x[id]", "y[7 - id]"][*buffer];
            let test = if *mask == 0xFF {
                String::new()
            } else {
                format!("if ({mask} >> id & 1) ")
            };
            format!("{test}{element} = {element} * 3 + {term};\n")
        }
        Step::If {
            bit,
            is_loaded,
            then,
            otherwise,
        } => {
            let bits = if *is_loaded { "*loaded" } else { "bits" };
            format!(
                "if ({bits} >> {bit} & 1) {{\n{}}} else {{\n{}}}\n",
                text(then),
                text(otherwise)
            )
        }
        Step::Loop { bit, body } => format!(
            "for (int i = 0; i < (bits >> {bit} & 3); i++) {{\n{}}}\n",
            text(body)
        ),
        Step::Jump(word) => format!("{word};\n"),
    }))
}

#[derive(Default)]
struct Model {
    buffers: [[u32; LEN]; 2],
    has_fault: bool,
}

impl Model {
    fn run(&mut self, steps: &[Step], bits: u32) -> ControlFlow<&'static str> {
        steps.iter().try_for_each(|step| {
            match step {
                Step::Barrier => {}
                Step::Fold { buffer, mask, term } => {
                    for id in (0..GROUP).filter(|id| mask >> id & 1 == 1) {
                        match self.buffers[*buffer].get_mut([id, 7 - id][*buffer]) {
                            Some(element) => *element = element.wrapping_mul(3).wrapping_add(*term),
                            None => self.has_fault = true,
                        }
                    }
                }
                Step::If {
                    bit,
                    then,
                    otherwise,
                    ..
                } => self.run(
                    if bits >> bit & 1 == 1 {
                        then
                    } else {
                        otherwise
                    },
                    bits,
                )?,
                Step::Loop { bit, body } => {
                    for _ in 0..bits >> bit & 3 {
                        match self.run(body, bits).break_value() {
                            Some("break") => break,
                            Some("return") => return ControlFlow::Break("return"),
                            _ => {}
                        }
                    }
                }
                Step::Jump(word) => return ControlFlow::Break(*word),
            }
            ControlFlow::Continue(())
        })
    }
}

#[test]
fn checks_hold_for_each_work_item_wherever_the_barriers_are() {
    let queue = cl_tests::queue();
    for seed in super::random::seeds() {
        let mut random = Random(seed);
        let steps = Vec::from_iter((0..2).flat_map(|_| maze(&mut random, 2, false)));
        let source = format!(
            "kernel void k(global uint *x, global uint *y, int bits, global const int *loaded) {{
            int id = get_local_id(0);\n{}}}",
            text(&steps)
        );
        let k = kernel(&queue, &source);
        for _ in 0..12 {
            let (bits, mut model) = (random.below(512) as i32, Model::default());
            let _ = model.run(&steps, bits as u32);
            let [mut x, mut y] = [(); 2].map(|()| Guarded::new(&queue, &[0; LEN]));
            let args = (
                &mut x.view(),
                &mut y.view(),
                bits,
                &Buffer::filled(&queue, 1, bits).unwrap(),
            );
            k.run(&queue, NdRange::new(GROUP).local(GROUP), args)
                .unwrap();
            let has_fault = queue.finish().is_err();
            let found = (has_fault, [x, y].map(|buffer| buffer.elements(&queue)));
            assert_eq!(
                found,
                (model.has_fault, model.buffers.map(Vec::from)),
                "seed {seed}, bits {bits}:\n{source}"
            );
        }
    }
}
