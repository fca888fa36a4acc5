//! Timing a load at two counts in turns, and judging its growth.

use std::time::{Duration, Instant};

use super::rig::{Cost, Stop, Turn};
use crate::race::show;

/// How much more an operation may cost at ten times the count.
const TARGET: f64 = 2.0;
/// Two ratios of medians that differ by less than this factor cannot be told apart.
const NOISE: f64 = 1.25;
/// A load has the fewest rounds, and then more for as long as its time lasts.
const ROUNDS: [usize; 2] = [3, 15];
const TIME: Duration = Duration::from_secs(1);
/// In seconds. A GPU that drives a display ends a kernel that runs much longer.
const LONGEST_STALL: f64 = 1.5;

type Work<'a> = &'a dyn Fn(Turn) -> Cost;

/// One contender's costs at the two counts.
struct Side<'a> {
    work: Work<'a>,
    turns: [Turn; 2],
    costs: Result<[Vec<f64>; 2], String>,
}

impl<'a> Side<'a> {
    fn new(work: Work<'a>, count: usize) -> Self {
        let mut turns = [count, 10 * count].map(Turn::new);
        // Drivers compile a kernel at its first launch.
        let costs = Self::cost(work, &mut turns[0]).map(|_| Default::default());
        Self { work, turns, costs }
    }

    /// Lengthens the stall until it outlasts the work, and keeps that length for later rounds.
    fn cost(work: Work<'_>, turn: &mut Turn) -> Result<f64, String> {
        loop {
            match work(*turn) {
                Ok(cost) => return Ok(cost),
                Err(Stop::StallEnded) if 2.0 * turn.stall <= LONGEST_STALL => turn.stall *= 2.0,
                Err(Stop::StallEnded) => return Err("the commands did not stay pending".into()),
                Err(Stop::Cannot(reason)) => return Err(reason),
            }
        }
    }

    fn take_turn(&mut self, size: usize) {
        if let Ok(costs) = &mut self.costs {
            match Self::cost(self.work, &mut self.turns[size]) {
                Ok(cost) => costs[size].push(cost),
                Err(reason) => self.costs = Err(reason),
            }
        }
    }

    /// The ratio of the medians, and all three as text.
    fn growth(self) -> Result<(f64, String), String> {
        let [few, many] = self.costs?.map(|mut costs| {
            costs.sort_by(f64::total_cmp);
            costs[(costs.len() - 1) / 2]
        });
        let ratio = many / few;
        let text = format!("{:>9} to {:>10} ({ratio:5.2})", show(few), show(many));
        Ok((ratio, text))
    }
}

/// The figures and the verdict for `count` and ten times that, or why `cl` could not run the load.
pub fn compare(count: usize, ours: Work<'_>, theirs: Work<'_>) -> Result<String, String> {
    let mut sides = [ours, theirs].map(|work| Side::new(work, count));
    let start = Instant::now();
    for round in 0..ROUNDS[1] {
        if sides[0].costs.is_err() || (round >= ROUNDS[0] && start.elapsed() > TIME) {
            break;
        }
        // Each round starts with the next of the four, so that drift hits all alike.
        (round..round + 4).for_each(|index| sides[index % 2].take_turn(index / 2 % 2));
    }
    // C gets a turn at the larger count in any case, to show whether the driver is the cause.
    if sides[0].costs.is_err() {
        sides[1].take_turn(1);
    }
    let [ours, theirs] = sides;
    let in_c = theirs
        .costs
        .as_ref()
        .map_or_else(String::as_str, |_| "it runs");
    let (ratio, ours) = ours
        .growth()
        .map_err(|reason| format!("cannot run here: {reason}; in C: {in_c}"))?;
    let (their_ratio, theirs) = theirs.growth().unwrap_or_else(|reason| (0.0, reason));
    let verdict = match ratio {
        ..=TARGET => "ok",
        _ if ratio <= their_ratio * NOISE => "grows as C does",
        _ => "MISSED",
    };
    Ok(format!("cl {ours} | C {theirs:<31} | {verdict}"))
}
