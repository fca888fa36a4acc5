//! Turns C names into Rust names, and keeps any two from colliding.

use std::collections::{BTreeMap, BTreeSet};

use super::Input;
use crate::c::{Primitive, is_identifier};
use crate::error::{Result, Todos};
use crate::facts::{Definition, Facts, in_release};
use crate::layers::Layers;
use crate::model::{Constant, Origin, Value, Variant};
use crate::rules::Rules;

const KEYWORDS: &str = "Self abstract as async await become box break const continue crate do dyn \
    else enum extern false final fn for gen if impl in let loop macro match mod move mut override \
    priv pub ref return self static struct super trait true try type typeof unsafe unsized use \
    virtual where while yield";

/// Names that the generated code, or the code around it, relies on.
const TAKEN: &str = "ALL Api Clone Copy Debug Default Element Err ErrorCode Extensions Fn \
    Function IntoValue Kind LoadError MissingSymbol NameVersion None Ok Option Query Question \
    ROWS Raw Res Result Row Some String Uuid Value Vec bool c_char c_void clone core \
    extension_revision f32 f64 foreign generated i16 i32 i64 i8 info isize load load_from opencl \
    other pfn resolve std str u16 u32 u64 u8 usize vectors";

/// How the module for a vendor's items starts. No item may, or the module could hide it.
pub const VENDOR_MODULE: &str = "vendor_";

/// The vendor's part of an extension's name: `khr` in `cl_khr_fp16`.
pub(crate) fn vendor(extension: &str) -> String {
    extension
        .split('_')
        .nth(1)
        .unwrap_or("")
        .to_ascii_lowercase()
}

pub fn is_keyword(name: &str) -> bool {
    static SET: std::sync::LazyLock<BTreeSet<&str>> =
        std::sync::LazyLock::new(|| KEYWORDS.split(' ').collect());
    SET.contains(name)
}

fn is_reserved(name: &str) -> bool {
    static SET: std::sync::LazyLock<BTreeSet<&str>> =
        std::sync::LazyLock::new(|| TAKEN.split(' ').collect());
    is_keyword(name) || SET.contains(name) || name.starts_with(VENDOR_MODULE)
}

/// The Rust name of a struct's field: its own, with `_` after a keyword.
pub fn field_name(name: &str) -> String {
    match is_keyword(name) {
        true => format!("{name}_"),
        false => name.to_owned(),
    }
}

/// The Rust name of a struct's anonymous union, given how many come before it.
pub fn union_field_name(earlier: usize) -> String {
    match earlier {
        0 => "anonymous".into(),
        _ => format!("anonymous{}", earlier + 1),
    }
}

/// The Rust name of a parameter. It starts in lower case, so no constant can capture it.
pub fn parameter_name(name: &str, index: usize) -> String {
    match name {
        "" => format!("arg{index}"),
        _ if name.starts_with(|c: char| c.is_ascii_uppercase()) => format!("_{name}"),
        _ => field_name(name),
    }
}

/// `MAX_COMPUTE_UNITS` as `MaxComputeUnits`.
pub fn camel_case(name: &str) -> String {
    let mut camel = String::new();
    for word in name.split('_').filter(|word| !word.is_empty()) {
        // Without a separator, 1_10 and 11_0 would read the same.
        let is_digit = |c: char| c.is_ascii_digit();
        if camel.ends_with(is_digit) && word.starts_with(is_digit) {
            camel.push('_');
        }
        camel += &word[..1].to_ascii_uppercase();
        camel += &word[1..].to_ascii_lowercase();
    }
    camel
}

/// Refuses an item whose name would change the meaning of the code around it.
pub(super) fn check_item(name: &str, is_constant: bool) -> std::result::Result<(), &'static str> {
    if !is_identifier(name) || is_reserved(name) || Primitive::named(name).is_some() {
        Err("that name is reserved in Rust or in cl-sys")
    } else if is_constant && !name.starts_with(|c: char| c.is_ascii_uppercase()) {
        Err("the name of a constant or macro must start with a capital letter")
    } else {
        Ok(())
    }
}

fn is_constant(definition: &Definition) -> bool {
    matches!(
        definition,
        Definition::Constant { .. } | Definition::Macro(_)
    )
}

pub(super) fn check(input: &Input) -> Result<()> {
    input.facts.items.iter().try_for_each(|(name, item)| {
        check_item(name, is_constant(&item.definition)).map_err(|cause| input.error(name, cause))
    })
}

/// The alias rows that apply: the old name is gone and the new one is there.
pub(super) fn former_names<'a>(
    facts: &Facts,
    layers: &Layers,
    rules: &'a Rules,
) -> Result<BTreeMap<&'a str, Vec<String>>> {
    // The lock has taken these rows over, and they still apply.
    for form in layers.history.forms.keys() {
        (rules.names.changed.iter()).for_each(|rows| _ = rows.get(form));
    }
    let mut former = BTreeMap::<_, Vec<_>>::new();
    for (old, row) in rules.names.aliases.rows() {
        let new = row.get_ref().as_str();
        if let (None, Some(item)) = (facts.items.get(old), facts.items.get(new)) {
            check_item(old, is_constant(&item.definition))
                .map_err(|cause| rules.names.error(row, cause))?;
            rules.names.aliases.get(old);
            former.entry(new).or_default().push(old.to_owned());
        }
    }
    Ok(former)
}

/// `name` without `prefix`, in `case`. Words of the prefix come back, last first, for as long as
/// the rest is a keyword, starts with a digit or is not `free`.
pub(super) fn shorten(
    name: &str,
    prefix: &str,
    case: fn(&str) -> String,
    free: impl Fn(&str) -> bool,
) -> String {
    let prefix = [prefix, "CL_", "cl_"]
        .into_iter()
        .find(|p| name.starts_with(p))
        .unwrap_or("");
    let starts = prefix.rmatch_indices('_').map(|(at, _)| at + 1).chain([0]);
    let usable = |short: &String| is_identifier(short) && !is_keyword(short) && free(short);
    let mut candidates = starts.map(|start| case(&name[start..]));
    candidates.find(usable).unwrap_or_else(|| {
        let whole = case(&format!("x_{}", &name[..name.len().min(200)]));
        let mut numbered = (2u32..).map(|number| format!("{whole}{number}"));
        numbered
            .find(usable)
            .expect("only finitely many names are taken")
    })
}

/// The order in which members choose their names: older ones first, so no newcomer renames them.
pub(super) fn seniority(
    input: &Input,
    origin: &Origin,
    name: &str,
    prefix: &str,
) -> impl Ord + use<> {
    (
        input.juniors.get(name).copied(),
        origin.core.is_none(),
        origin.core,
        !name.starts_with(prefix),
    )
}

/// Why the constant `name` should not be used as a member of `set`, though it is one.
fn membership_warning(input: &Input, set: &str, name: &str) -> Option<String> {
    let lapsed = input.layers.history.lapsed.get(name);
    let lapsed = lapsed.and_then(|sets| sets.get(set)).map(|release| {
        let when = in_release(release);
        format!("dropped from the values of `{set}`{when}")
    });
    let row = input.row(&input.rules.types.misplaced, set);
    let misplaced = row.filter(|row| row.get_ref().split_whitespace().any(|it| it == name));
    lapsed.or(misplaced.map(|_| format!("not valid in a `{set}`, though the registry lists it")))
}

/// Names the members of the type `set`.
pub(super) fn variants(
    input: &Input,
    set: &str,
    members: &[&Constant],
    prefix: &str,
    case: fn(&str) -> String,
) -> Vec<Variant> {
    let mut members = members.to_vec();
    members.sort_by_key(|member| seniority(input, &member.origin, &member.name, prefix));
    let mut taken = BTreeSet::new();
    let mut claim = |name: &str| {
        let short = shorten(name, prefix, case, |short| !taken.contains(short));
        taken.insert(short.clone());
        short
    };
    let mut variants = Vec::new();
    for member in members {
        if let Value::Int(value) | Value::PerTarget { wide: value, .. } = member.value {
            let mut origin = member.origin.clone();
            origin.warning = (origin.warning).or(membership_warning(input, set, &member.name));
            variants.push(Variant {
                former: input
                    .former(&member.name)
                    .iter()
                    .map(|name| claim(name))
                    .collect(),
                name: claim(&member.name),
                constant: member.name.clone(),
                value,
                origin,
            });
        }
    }
    variants.sort_by_key(|v| {
        (
            v.value.unsigned_abs(),
            v.value,
            input.layers.kept.items.contains_key(&v.constant),
            v.origin.deprecated.is_some(),
        )
    });
    variants
}

/// Names the Rust types that are made from C's, and finds the prefix that their members lose.
pub(super) struct Namer<'a> {
    pub input: &'a Input<'a>,
    taken: BTreeSet<String>,
    /// The prefixes that no row gives.
    pub guessed: BTreeMap<String, String>,
}

impl<'a> Namer<'a> {
    pub fn new(input: &'a Input<'a>) -> Self {
        let (taken, guessed) = Default::default();
        Self {
            input,
            taken,
            guessed,
        }
    }

    /// The Rust name of a C type, and its earlier ones.
    pub fn type_names(&mut self, c_name: &str) -> (String, Vec<String>) {
        let former = self.input.former(c_name);
        let mut claim = |name: &str| {
            let free =
                |short: &str| short != name && !is_reserved(short) && !self.taken.contains(short);
            let short = shorten(name, "cl_", camel_case, free);
            self.taken.insert(short.clone());
            short
        };
        (
            claim(c_name),
            former.iter().map(|name| claim(name)).collect(),
        )
    }

    pub fn prefix(&mut self, c_name: &str, members: &[&Constant], todos: &mut Todos) -> String {
        let rules = &self.input.rules.names;
        if let Some(row) = self.input.row(&rules.prefixes, c_name) {
            return row.get_ref().clone();
        }
        let Some(first) = members.first() else {
            return String::new();
        };
        // A lone member has no neighbour to differ from, so its type's name stands in for one.
        let own = format!("{}_", c_name.to_ascii_uppercase());
        let shares = |prefix: &&str| match members {
            [_] => own.starts_with(prefix),
            _ => members.iter().all(|member| member.name.starts_with(prefix)),
        };
        let mut prefixes = first
            .name
            .rmatch_indices('_')
            .map(|(at, _)| &first.name[..=at]);
        let released = &self.input.layers.history.prefixes;
        let mut names = self
            .input
            .former(c_name)
            .into_iter()
            .chain([c_name.to_owned()]);
        let released = names
            .find_map(|name| released.get(&name))
            .map(String::as_str);
        let prefix = released.or_else(|| prefixes.find(shares)).unwrap_or("CL_");
        todos.insert(format!(
            "{}: add `{c_name} = \"{prefix}\"` to [prefixes]; it is a guess, which a commit makes final",
            rules.name
        ));
        self.guessed.insert(c_name.to_owned(), prefix.to_owned());
        prefix.to_owned()
    }
}
