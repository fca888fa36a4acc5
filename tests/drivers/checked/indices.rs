//! Seeded random index arithmetic, of the kinds that a proof follows and a few that it does not.

use crate::ordering::rig::Random;

/// How many cases a kernel has.
pub const CASES: usize = 16;

const TYPES: [&str; 12] = [
    "int", "int", "int", "int", "uint", "uint", "size_t", "long", "short", "ushort", "char",
    "uchar",
];
const IDS: [&str; 12] = [
    "get_global_id(0)",
    "get_global_id(0)",
    "get_global_id(0)",
    "get_global_id(1)",
    "get_local_id(0)",
    "get_local_id(1)",
    "get_group_id(0)",
    "get_group_id(1)",
    "get_global_size(0)",
    "get_local_size(0)",
    "get_num_groups(0)",
    "get_global_offset(0)",
];
const CONSTANTS: [&str; 16] = [
    "0",
    "1",
    "1",
    "2",
    "3",
    "4",
    "7",
    "8",
    "15",
    "100",
    "255",
    "(-1)",
    "(-4)",
    "5u",
    "0x7FFFFFFF",
    "0xFFFFFFF8u",
];

const HELPERS: &str = "
uint fetch(global const uint *from, int at) { return from[at]; }
int limit(int x, int n) { if (x < 0) return 0; return x < n ? x : n - 1; }
";

pub struct Indices {
    random: Random,
    /// The variables in scope.
    names: Vec<String>,
    count: usize,
}

impl Indices {
    /// A kernel that runs case `which`, in which it reads around `in + shift`, and stores the sum for each work-item.
    /// Loops stop after `fuel[0]` rounds, which no proof can know. `extra` is the first statement.
    pub fn kernel(seed: u64, extra: &str) -> String {
        let mut this = Self {
            random: Random(seed),
            names: Vec::new(),
            count: 0,
        };
        let cases = String::from_iter((0..CASES).map(|case| {
            this.names = ["a", "b", "u", "l"].map(String::from).into();
            let first = this.declaration();
            format!("if (which == {case}) {{ {first} {} }}\n", this.statement(3))
        }));
        format!(
            "{HELPERS}kernel void k(global uint *out, global const uint *in, global const int *fuel, int which, int shift,
                int a, int b, uint u, long l) {{ {extra}
                global const uint *p = in + shift; uint sum = 0; int left = fuel[0];
                {cases}out[(get_global_id(1) - get_global_offset(1)) * get_global_size(0) + get_global_id(0) - get_global_offset(0)] = sum;
            }}"
        )
    }

    fn pick(&mut self, choices: &[&'static str]) -> &'static str {
        choices[self.random.below(choices.len())]
    }

    /// The latest is the likeliest.
    fn name(&mut self) -> String {
        let back = self
            .random
            .below(self.names.len())
            .min(self.random.below(4));
        self.names[self.names.len() - 1 - back].clone()
    }

    fn fixed(&mut self) -> &'static str {
        match self.random.below(2) {
            0 => self.pick(&CONSTANTS),
            _ => self.pick(&["a", "b", "u", "l", "(int)get_local_size(0)"]),
        }
    }

    fn integer(&mut self, depth: usize) -> String {
        if depth == 0 {
            return match self.random.below(8) {
                0 | 1 => format!("({}){}", self.pick(&TYPES), self.pick(&IDS)),
                2 => self.fixed().into(),
                _ => self.name(),
            };
        }
        let (lesser, ty, fixed) = (self.random.below(depth), self.pick(&TYPES), self.fixed());
        let (x, y) = (self.integer(depth - 1), self.integer(lesser));
        match self.random.below(16) {
            0..=3 => format!("({x} {} {y})", self.pick(&["+", "-"])),
            4..=8 => format!(
                "({x} {} {fixed})",
                self.pick(&["*", "*", "/", "%", "&", ">>", "<<", "+", "-"])
            ),
            9 => format!(
                "({x} {} {y})",
                self.pick(&["*", "/", "%", "&", "|", "^", ">>", "<<"])
            ),
            10 => format!("{}(({ty}){x}, ({ty}){y})", self.pick(&["min", "max"])),
            11 => format!("clamp(({ty}){x}, ({ty})0, max(({ty}){fixed}, ({ty})0))"),
            12 => format!("({})({x})", self.pick(&TYPES)),
            13 => format!("({} ? {x} : {y})", self.condition(lesser)),
            14 => format!("({}({x}))", self.pick(&["-", "~", "!"])),
            _ => format!("limit({x}, {fixed})"),
        }
    }

    fn condition(&mut self, depth: usize) -> String {
        let (name, fixed) = (self.name(), self.fixed());
        let order = self.pick(&["<", "<", "<=", ">", ">=", "==", "!="]);
        match self.random.below(if depth == 0 { 4 } else { 7 }) {
            0 => format!("({name} >= 0 && {name} < {fixed})"),
            1 => format!("((uint)({name} - {}) < (uint){fixed})", self.fixed()),
            2 | 3 => format!("({name} {order} {fixed})"),
            4 | 5 => format!("({} {order} {})", self.integer(depth), self.integer(0)),
            _ => format!(
                "({} {} {})",
                self.condition(depth - 1),
                self.pick(&["&&", "||"]),
                self.condition(0)
            ),
        }
    }

    fn fresh(&mut self) -> String {
        self.count += 1;
        self.names.push(format!("v{}", self.count));
        format!("v{}", self.count)
    }

    fn declaration(&mut self) -> String {
        let (ty, id, term) = (self.pick(&TYPES), self.pick(&IDS[..6]), self.integer(1));
        let value = if self.names.len() == 4 && self.random.below(4) > 0 {
            id.into()
        } else {
            term
        };
        format!("{ty} {} = {value};", self.fresh())
    }

    fn access(&mut self) -> String {
        let depth = self.random.below(3);
        let index = self.integer(depth);
        match self.random.below(10) {
            0 => format!("sum += fetch(p, {index});"),
            1 => format!("sum += vload4({index}, p).w;"),
            2 => format!("sum += (p + {})[{index}];", self.integer(0)),
            3 => format!("sum += *(global const ushort *)((global const uchar *)p + {index});"),
            _ => format!("sum += p[{index}];"),
        }
    }

    fn repeat(&mut self, depth: usize) -> String {
        let (ty, start, end, stride) = (
            self.pick(&TYPES),
            self.integer(0),
            self.integer(0),
            self.fixed(),
        );
        let (i, order) = (self.fresh(), self.pick(&["<", "<", "<=", "!="]));
        let head = match self.random.below(6) {
            0 | 1 => format!("{i} = {start}; {i} {order} {end}; {i}++"),
            2 => format!("{i} = {start}; {i} {order} {end}; {i} += {stride}"),
            3 => format!(
                "{i} = {end}; {start} {order} {i}; {i} -= {}",
                self.pick(&["1", "3", stride])
            ),
            4 => format!(
                "{i} = {end}; {i} > 0; {i} {}",
                self.pick(&[">>= 1", "/= 3"])
            ),
            _ => format!(
                "{i} = 1; {i} {order} {end}; {i} {}",
                self.pick(&["<<= 1", "*= 3"])
            ),
        };
        let first = match self.random.below(8) {
            0 => format!(
                "if {} {};",
                self.condition(1),
                self.pick(&["break", "continue"])
            ),
            1 => format!("p += {};", self.pick(&["1", "-2", stride])),
            2 => format!("{} += {};", self.name(), self.fixed()),
            _ => String::new(),
        };
        let body = self.statement(depth - 1);
        self.names.pop();
        format!("for ({ty} {head}) {{ if (--left < 0) break; {first} {body} }}")
    }

    fn statement(&mut self, depth: usize) -> String {
        let known = self.names.len();
        let text = match if depth == 0 { 0 } else { self.random.below(10) } {
            0 | 1 => self.access(),
            2 => format!("{} {}", self.declaration(), self.statement(depth - 1)),
            3 | 4 => format!(
                "if {} {{ {} }}",
                self.condition(1),
                self.statement(depth - 1)
            ),
            5 => format!(
                "if (!{}) return; {}",
                self.condition(1),
                self.statement(depth - 1)
            ),
            6 => format!(
                "if {} {} = {}; {}",
                self.condition(0),
                self.name(),
                self.integer(1),
                self.statement(depth - 1)
            ),
            7 => format!("{{ {} }} {}", self.repeat(1), self.access()),
            _ => self.repeat(depth),
        };
        self.names.truncate(known);
        text
    }
}
