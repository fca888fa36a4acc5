//! Seeded random kernels. A tame one is free of undefined behaviour; a wild one is full of it.

use crate::ordering::rig::Random;

/// The elements of `in`, those of `out` for each work-item, and the work-items of a group.
pub const INPUT: usize = 32;
pub const OWN: usize = 16;
pub const GROUP: usize = 8;

const INTEGERS: [&str; 8] = [
    "char", "uchar", "short", "ushort", "int", "uint", "long", "ulong",
];

pub struct Generator {
    random: Random,
    is_wild: bool,
    in_helper: bool,
}

impl Generator {
    /// `kernel void k(global uint *out, global const uint *in, global uint *total, int n)`.
    pub fn kernel(seed: u64, is_wild: bool) -> String {
        let mut this = Self {
            random: Random(seed),
            is_wild,
            in_helper: true,
        };
        let helper = format!(
            "{}\n{}return {};",
            this.variables(),
            this.block(1, false),
            this.integer(2)
        );
        this.in_helper = false;
        let mut body = this.variables();
        for _ in 0..2 {
            body += &this.block(2, false);
            let (value, index) = (this.integer(2), this.index(GROUP, 1));
            body += &format!("tile[get_local_id(0)] = {value}; WAIT; v5 ^= tile[{index}]; WAIT;\n");
        }
        let sums = String::from_iter((0..8).map(|n| format!("own[{n}] += v{n} + a[{}]; ", n % 6)));
        format!(
            "#define WAIT barrier(CLK_LOCAL_MEM_FENCE)
            typedef struct {{ uchar b; uint4 v; short h[3]; }} Mixed;
            constant uint TABLE[5] = {{3, 1, 4000000000, 1, 5}};
            uint helper(global const uint *in, int n, uint id) {{ {helper} }}
            kernel void k(global uint *out, global const uint *in, global uint *total, int n) {{
                local uint tile[{GROUP}]; uint id = get_global_id(0); global uint *own = out + id * {OWN};
                {body}{sums}
                vstore4(w + s.v, 2, own); own[12] += s.b + s.h[0] + s.h[2];
            }}"
        )
    }

    fn below(&mut self, bound: usize) -> usize {
        self.random.below(bound)
    }

    fn pick(&mut self, choices: &[&'static str]) -> &'static str {
        choices[self.below(choices.len())]
    }

    fn strays(&mut self) -> bool {
        self.is_wild && self.below(3) == 0
    }

    fn variables(&mut self) -> String {
        let mut value = |text: String| if self.strays() { String::new() } else { text };
        let mut text = String::new();
        for (n, ty) in INTEGERS.iter().enumerate() {
            text += &format!(
                "{ty} v{n}{}; ",
                value(format!(" = in[(id + {n}) % {INPUT}]"))
            );
        }
        let (a, s, p) = (
            value(" = {id, 2, n}".into()),
            value(" = {1, (uint4)id}".into()),
            value(" = a + 1".into()),
        );
        text + &format!("uint a[6]{a}; Mixed s{s}; uint *p{p}; uint4 w = vload4(1, in);\n")
    }

    fn index(&mut self, len: usize, depth: usize) -> String {
        let value = self.integer(depth);
        match (self.strays(), self.below(3)) {
            (false, _) => format!("(uint){value} % {len}"),
            (true, 0) => value,
            (true, _) => format!("(int){value} % {}", 3 * len),
        }
    }

    /// Something of an integer type that can be assigned to.
    fn place(&mut self, depth: usize) -> String {
        match self.below(if depth == 0 { 4 } else { 10 }) {
            0..=2 => format!("v{}", self.below(8)),
            3 => self.pick(&["s.b", "w.y", "s.v.w", "w.hi.x", "(*p)"]).into(),
            4 => format!("a[{}]", self.index(6, depth - 1)),
            5 => format!("p[{}]", self.index(3, depth - 1)),
            6 => format!("s.h[{}]", self.index(3, depth - 1)),
            7 => format!("((uchar *)a)[{}]", self.index(24, depth - 1)),
            _ if self.in_helper => "v4".into(),
            _ => format!("own[{}]", self.index(OWN, depth - 1)),
        }
    }

    /// An expression of any integer type, with no effect.
    fn integer(&mut self, depth: usize) -> String {
        if depth == 0 {
            return match self.below(4) {
                0 => self
                    .pick(&[
                        "0",
                        "1",
                        "7",
                        "(-1)",
                        "255u",
                        "65536",
                        "0x80000000",
                        "5000000000",
                        "n",
                        "id",
                    ])
                    .into(),
                _ => self.place(0),
            };
        }
        let (a, b, ty) = (
            self.integer(depth - 1),
            self.integer(depth - 1),
            self.pick(&INTEGERS),
        );
        match self.below(16) {
            0 | 1 if self.strays() => {
                format!("({a} {} {b})", self.pick(&["+", "-", "*", "/", "%", "<<"]))
            }
            0 => format!(
                "(({})({a}) {} (uint){b})",
                self.pick(&["uint", "ulong"]),
                self.pick(&["+", "-", "*", "<<"])
            ),
            1 => format!("((short){a} {} (char){b})", self.pick(&["+", "-", "*"])),
            2 => format!("({a} {} ((uchar){b} | 1))", self.pick(&["/", "%"])),
            3 => format!("({a} {} {b})", self.pick(&["&", "|", "^", ">>"])),
            4 => format!(
                "({a} {} {b})",
                self.pick(&["<", ">=", "==", "!=", "&&", "||"])
            ),
            5 => format!("({} ? {a} : {b})", self.integer(depth - 1)),
            6 => format!("(({ty}){}{a})", self.pick(&["", "~", "!"])),
            7 => format!(
                "{}(({ty}){a}, ({ty}){b})",
                self.pick(&["min", "max", "add_sat", "hadd", "abs_diff"])
            ),
            8 => format!("in[{}]", self.index(INPUT, depth - 1)),
            9 => format!("TABLE[{}]", self.index(5, depth - 1)),
            10 if self.strays() => format!("(int)as_float((uint){a})"),
            10 => format!("(int)((float)(uchar){a} * (char){b} + 0.5f)"),
            11 => format!("{}.s{}", self.vector(depth - 1), self.below(4)),
            12 if !self.in_helper => format!("helper(in, (char){a}, {b})"),
            _ => self.place(depth),
        }
    }

    /// A `uint4`.
    fn vector(&mut self, depth: usize) -> String {
        if depth == 0 {
            return self
                .pick(&["w", "s.v", "w.wzxx", "((uint4)(w.x, 1, s.v.odd.y, id))"])
                .into();
        }
        let (a, b) = (self.vector(depth - 1), self.vector(depth - 1));
        match self.below(6) {
            0 => format!("({a} {} {b})", self.pick(&["+", "-", "*", "^", ">>"])),
            1 => format!("({a} / ({b} | {}u))", u8::from(!self.strays())),
            2 => format!("({a} < {b} ? {a} : (uint4)({}))", self.integer(depth - 1)),
            3 => format!("convert_uint4(convert_short4({a}) >> convert_short4({b}))"),
            4 => format!("vload4(0, in + ({}))", self.index(INPUT - 3, depth - 1)),
            _ => format!(
                "(((global const uint4 *)in)[{}])",
                self.index(INPUT / 4, depth - 1)
            ),
        }
    }

    fn block(&mut self, depth: usize, in_loop: bool) -> String {
        String::from_iter((0..2 + self.below(3)).map(|_| self.statement(depth, in_loop) + "\n"))
    }

    fn statement(&mut self, depth: usize, in_loop: bool) -> String {
        let value = self.integer(2);
        match self.below(if depth == 0 { 8 } else { 12 }) {
            0 | 1 => format!("{} = {value};", self.place(2)),
            2 => format!(
                "{} {} {value};",
                self.place(2),
                self.pick(&["^=", "|=", "&=", ">>="])
            ),
            3 => format!(
                "{} = {};",
                self.pick(&["w", "s.v", "w.yxwz"]),
                self.vector(2)
            ),
            4 => format!("p = a + ({});", self.index(4, 1)),
            5 if in_loop => format!("if ({value}) {};", self.pick(&["break", "continue"])),
            6 if !self.in_helper && self.strays() => {
                format!("if ({value}) {};", self.pick(&["WAIT", "return"]))
            }
            6 if !self.in_helper => {
                format!("atomic_add(total + ({}), (uint){value});", self.index(2, 1))
            }
            5..=7 => format!("if ({value} && v5++ & 1) v7 += v3--;"),
            8 | 9 => format!(
                "if ({value}) {{ {} }} else {{ {} }}",
                self.block(depth - 1, in_loop),
                self.statement(0, in_loop)
            ),
            10 => format!(
                "for (uint i = (uint){value} % 4; i < 5; i++) {{ v1 += i; {} }}",
                self.block(depth - 1, true)
            ),
            _ => format!(
                "switch ((uint){value} % 4) {{ case 0: {} case 2: {} break; default: {} }}",
                self.statement(0, in_loop),
                self.statement(depth - 1, in_loop),
                self.statement(0, in_loop)
            ),
        }
    }
}
