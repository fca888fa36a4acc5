//! Seeded random input for each reader: none may panic, and what one accepts must survive the lock.
//!
//! `CL_FUZZ_ROUNDS` multiplies the number of cases, for a longer run than CI's.

use std::panic::{AssertUnwindSafe, catch_unwind};

use codegen::c::{self, Expression, Macro};
use codegen::layers::Layers;
use codegen::model::Value;
use codegen::surface::Surface;
use codegen::update::{Released, update};
use codegen::{Rules, emit, lock, parse, resolve};

use crate::support::{Case, SMALL};

const WORDS: &str = "( ) ( ) * * , , ; [ ] { } - + ~ | & ^ << >> / % # @ = \\ \" ' < > /* */ 0 1 2 07 63 64 \
    0x7FFFFFFF 0xFFFFFFFFU 18446744073709551615ULL 1.5f 1e400 .5 const struct union unsigned long int \
    char void size_t typedef define cl_uint cl_lamp cl_bulb cl_float4 Window CL_DIM CL_LOW CL_LOW_MASK \
    CL_LAMP_NAME SIZE_MAX CL_ CL_1 cl_ word self Self type _ _x é &amp; &lt;&lt; &#0; <name> </type>";

/// SplitMix64.
struct Random(u64);

impl Random {
    fn below(&mut self, end: usize) -> usize {
        self.0 = self.0.wrapping_add(0x9E37_79B9_7F4A_7C15);
        let mixed = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xBF58_476D_1CE4_E5B9);
        let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94D0_49BB_1331_11EB);
        ((mixed ^ (mixed >> 31)) % end as u64) as usize
    }

    fn pick<T: Copy>(&mut self, items: &[T]) -> T {
        items[self.below(items.len())]
    }

    /// `text` with a few words or marks replaced, added, dropped or renamed throughout.
    fn mutate(&mut self, text: &str) -> String {
        let is_word = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_' || !byte.is_ascii();
        let pieces = text.as_bytes().chunk_by(|a, b| is_word(a) && is_word(b));
        let mut pieces: Vec<_> = pieces
            .map(|piece| std::str::from_utf8(piece).unwrap())
            .collect();
        let words: Vec<_> = WORDS.split(' ').chain(["", " "]).collect();
        for _ in 0..1 + self.below(3) {
            let at = self.below(pieces.len());
            let (old, word, other) = (pieces[at], self.pick(&words), self.pick(&pieces));
            match self.below(5) {
                0 => pieces.insert(at, word),
                1 => pieces[at] = other,
                2 => pieces[at] = word,
                3 => pieces[at] = "",
                _ => pieces
                    .iter_mut()
                    .filter(|piece| **piece == old)
                    .for_each(|piece| *piece = word),
            }
        }
        pieces.concat()
    }
}

/// Checks `count` inputs, of which some must be accepted and some not, or they test too little.
fn fuzz(count: u64, input: impl Fn(&mut Random) -> String, accepts: impl Fn(&str) -> bool) {
    let rounds =
        std::env::var("CL_FUZZ_ROUNDS").map_or(1, |rounds| rounds.parse().expect("a number"));
    let mut accepted = 0;
    for seed in 0..count * rounds {
        let input = input(&mut Random(seed));
        let outcome = catch_unwind(AssertUnwindSafe(|| accepts(&input)));
        accepted += u64::from(outcome.unwrap_or_else(|_| panic!("seed {seed} fails:\n{input}")));
    }
    assert!(
        (count * rounds / 50..count * rounds).contains(&accepted),
        "{accepted} accepted"
    );
}

fn check_layers(layers: &Layers, rules: &Rules) {
    assert_eq!(
        &lock::read("api.lock", lock::write(layers).as_bytes()).unwrap(),
        layers
    );
    match resolve::resolve(layers, rules, &mut [].into()) {
        Ok(model) => {
            emit::emit(&model).expect("whatever resolves is valid Rust");
            let surface = Surface::of(&model);
            let stored = Surface::read("public.lock", surface.write().as_bytes()).unwrap();
            assert_eq!(stored.breaks(&surface), []);
        }
        Err(error) => assert!(error.line.is_some(), "{error}"),
    }
}

/// Whether `xml` can follow the release `old`. If so, it breaks nothing, and settles at once.
fn follows(xml: &str, old: &Released, rules: &Rules) -> bool {
    let run = |old: &Released| {
        let facts = parse::parse("cl.xml", xml.as_bytes(), &mut [].into())?;
        update(facts.into(), None, Some(old), rules, &mut [].into())
    };
    let Ok(new) = run(old).inspect_err(|error| assert!(error.line.is_some(), "{error}")) else {
        return false;
    };
    check_layers(&new.layers, rules);
    // The vectors come from the rules, so a registry that takes one's name is refused for it.
    if new.breaks.iter().any(|(it, _)| it.source == "cl_float4") {
        return false;
    }
    assert_eq!(new.breaks, []);
    let new = Released {
        layers: new.layers,
        surface: new.surface,
    };
    assert_eq!(run(&new).unwrap().layers, new.layers);
    true
}

#[test]
fn damaged_xml_is_refused_with_a_line_or_generates_valid_rust_and_breaks_nothing() {
    let (old, rules) = (
        Case::small().output().committed(),
        Case::small().rules().unwrap(),
    );
    fuzz(
        1000,
        |random| random.mutate(SMALL),
        |xml| follows(xml, &old, &rules),
    );
}

#[test]
fn a_damaged_lock_is_refused_with_a_line_or_generates_valid_rust() {
    let rules = Case::small().rules().unwrap();
    let changed = Case::small()
        .edit("0x1000", "0x1002")
        .edit("CL_DIM", "CL_DARK");
    let text = lock::write(&changed.after(&Case::small().output()).layers);
    fuzz(
        1000,
        |random| random.mutate(&text),
        |text| {
            let layers = lock::read("api.lock", text.as_bytes());
            let layers = layers.inspect_err(|error| assert!(error.line.is_some(), "{error}"));
            layers
                .inspect(|layers| check_layers(layers, &rules))
                .is_ok()
        },
    );
}

#[test]
fn a_declaration_that_is_accepted_reads_back_from_its_own_text() {
    let samples = [
        "const char* const* f(unsigned int a[], void (CL_CALLBACK* g)(struct x*, int (*)(void)))",
        "{ union { char a[2][CL_N]; long long b; }; void (*c)(const size_t* d[3]); }",
    ];
    let input = |random: &mut Random| {
        let sample = random.pick(&samples);
        random.mutate(sample)
    };
    fuzz(5000, input, |text| {
        let function = c::parse_function(text).inspect(|(name, signature)| {
            assert_eq!(
                &c::parse_function(&signature.declare(name)).unwrap().1,
                signature
            );
        });
        let members = c::parse_members(text).inspect(|members| {
            members.iter().for_each(|member| {
                assert_eq!(&c::parse_member(&member.to_string()).unwrap(), member)
            });
        });
        function.is_ok() || members.is_ok()
    });
}

#[test]
fn an_expression_that_is_accepted_reads_back_from_its_own_text() {
    let body = "((a) << 2 | ~(cl_uint) -b) % 0x1FUL - - CL_X * 1.e-3f";
    fuzz(
        5000,
        |random| random.mutate(body),
        |text| {
            let plain = Expression::parse(text).inspect(|parsed| {
                assert_eq!(&Expression::parse(&parsed.text).unwrap(), parsed);
            });
            let defined =
                Macro::parse(&format!("#define F(a, b) {text}")).inspect(|(name, parsed)| {
                    assert_eq!(&Macro::parse(&parsed.define(name)).unwrap().1, parsed);
                });
            plain.is_ok() || defined.is_ok()
        },
    );
}

/// A random expression with only the parentheses that C needs, its precedence and its value.
fn arithmetic(random: &mut Random, depth: u32) -> (String, u8, i64) {
    type Operator = (&'static str, u8, fn(i64, i64) -> i64);
    const OPERATORS: [Operator; 6] = [
        ("|", 1, |a, b| a | b),
        ("^", 2, |a, b| a ^ b),
        ("&amp;", 3, |a, b| a & b),
        ("+", 5, |a, b| a + b),
        ("-", 5, |a, b| a - b),
        ("*", 6, |a, b| a * b),
    ];
    if depth == 0 {
        let value = random.below(100) as i64 - 20;
        return (value.to_string(), 9, value);
    }
    let (symbol, strength, apply) = random.pick(&OPERATORS);
    let mut operand = |needed| match arithmetic(random, depth - 1) {
        (text, own, value) if own < needed => (format!("({text})"), value),
        (text, _, value) => (text, value),
    };
    let (left, right) = (operand(strength), operand(strength + 1));
    (
        format!("{} {symbol} {}", left.0, right.0),
        strength,
        apply(left.1, right.1),
    )
}

#[test]
fn random_arithmetic_has_the_value_that_rust_computes() {
    let cases: Vec<_> = (0..300)
        .map(|seed| arithmetic(&mut Random(seed), 3))
        .collect();
    let constants = cases
        .iter()
        .enumerate()
        .map(|(n, case)| format!("<enum name='CL_R{n}' value='{}'/>", case.0));
    let model = Case::small()
        .add("constants", &constants.collect::<String>())
        .output()
        .update
        .model;
    for (n, (text, _, expected)) in cases.iter().enumerate() {
        let constant = model
            .constants
            .iter()
            .find(|c| c.name == format!("CL_R{n}"))
            .unwrap();
        assert!(
            matches!(constant.value, Value::Int(value) if value == (*expected).into()),
            "{text}"
        );
    }
}
