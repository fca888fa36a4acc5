//! Writes a kernel and the functions that it uses as OpenCL C. Nothing here can fail.
//!
//! No name of the user's is printed but the kernel's, and no type: an array or a record is a block of
//! words, and its parts are reached by offset. So there is no padding to be left undefined.

mod address;
mod entry;
mod expr;
mod lockstep;
mod memory;
mod statement;
mod types;

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::fmt::Write;

use super::passes::Findings;
use super::prove::Claim;
use super::tree::{
    Argument, Body, Expr, FunctionId, SiteId, Statement, Tree, Type, VariableId, walk,
};
use super::{Export, Form, Library, Passed, sampler};
use crate::Address;

/// Those that add a type or a function which the parser knows.
const EXTENSIONS: &str = "fp64 fp16 byte_addressable_store 3d_image_writes depth_images subgroups \
    int64_base_atomics int64_extended_atomics global_int32_base_atomics global_int32_extended_atomics \
    local_int32_base_atomics local_int32_extended_atomics";

/// Appends a line to a `Printer`'s text.
macro_rules! emit {
    ($printer:expr, $($format:tt)+) => {{
        let text = format!($($format)+);
        $printer.line(&text);
    }};
}
use emit;

struct Printer<'a> {
    tree: &'a Tree,
    findings: &'a Findings<'a>,
    /// What is true of every launch of this form. With none it is the fully checked one.
    claims: HashSet<Claim>,
    /// Whether the code around barriers is printed in `lockstep`.
    is_in_lockstep: bool,
    has_checks: bool,
    /// The pointer variables whose length is looked at.
    measured: Vec<VariableId>,
    text: String,
    indent: usize,
    /// What the text needs to have declared before it, one declaration each.
    declarations: BTreeSet<String>,
    has_votes: bool,
    /// Whether a constant's value is being printed. The compiler works that out, and allows no call in it.
    is_folded: bool,
    /// How many numbers `lockstep` has used.
    places: usize,
    /// The function's labels that have been passed.
    labels: BTreeSet<usize>,
    /// What the function gives if it ends without saying.
    fallback: String,
}

/// What the jumps in a block come to.
#[derive(Clone, Copy, Default)]
struct Jumps {
    /// The innermost loop, if it is an ordinary one.
    plain_loop: SiteId,
    /// The label at which a work-item goes idle, in a function that runs in `lockstep`.
    idle_at: Option<usize>,
    /// Where it takes part again, if the jump leaves something that runs in lockstep.
    resume_after_break: Option<usize>,
    resume_after_continue: Option<usize>,
}

pub(super) fn kernel(tree: &Tree, findings: &Findings<'_>, claims: HashSet<Claim>) -> Form {
    let mut printer = Printer::new(tree, findings, claims);
    for &(id, body) in &findings.calls.functions {
        printer.function(id, body);
    }
    let kernel = findings.calls.functions.last();
    let extents = kernel.map(|&(id, body)| printer.entry(id, body));
    Form {
        extents: extents.unwrap_or_default(),
        has_record: printer.has_checks,
        source: printer.finish(),
    }
}

pub(super) fn library(tree: &Tree, findings: &Findings<'_>, kernel: FunctionId) -> Library {
    let mut printer = Printer::new(tree, findings, HashSet::new());
    let mut functions = BTreeMap::new();
    for &(id, body) in (findings.calls.functions.iter()).filter(|(id, _)| *id != kernel) {
        printer.function(id, body);
        let function = &tree.functions[id];
        let mut passed = |ty: &Type| Passed::of(ty, printer.type_name(ty));
        let export = Export {
            symbol: format!("__cl_f{id}"),
            parameters: function.parameters.iter().map(&mut passed).collect(),
            result: passed(&function.result),
        };
        functions.insert(function.name.clone(), export);
    }
    Library {
        has_checks: printer.has_checks,
        source: printer.finish(),
        private_bytes: findings.calls.private_bytes,
        functions,
        first_origin: tree.parameters(kernel).start + 1,
    }
}

impl<'a> Printer<'a> {
    /// It starts with the `constant` variables.
    fn new(tree: &'a Tree, findings: &'a Findings<'a>, claims: HashSet<Claim>) -> Self {
        let mut printer = Printer {
            tree,
            findings,
            is_in_lockstep: claims.is_empty() || !lockstep::is_needless(findings),
            claims,
            has_checks: false,
            measured: Vec::new(),
            text: String::new(),
            indent: 0,
            declarations: BTreeSet::new(),
            has_votes: false,
            is_folded: false,
            places: 0,
            labels: BTreeSet::new(),
            fallback: String::new(),
        };
        let addressed = BTreeSet::from_iter(findings.origins.addressed.iter().copied());
        for variable in addressed
            .into_iter()
            .filter(|id| tree.variables[*id].object.space == Address::Constant)
        {
            printer.fixed_variable(variable);
        }
        printer
    }

    /// The text, after all that it needs.
    fn finish(self) -> String {
        let mut head = String::new();
        for name in EXTENSIONS.split(' ') {
            let _ = writeln!(
                head,
                "#ifdef cl_khr_{name}\n#pragma OPENCL EXTENSION cl_khr_{name} : enable\n#endif"
            );
        }
        head += include_str!("prelude.cl");
        head.extend(self.has_votes.then_some(include_str!("votes.cl")));
        head.extend(self.declarations);
        head + &self.text
    }

    fn line(&mut self, text: &str) {
        self.indent -= usize::from(text.starts_with('}'));
        // Deeper indentation would make the text grow faster than the source.
        let _ = writeln!(self.text, "{:1$}{text}", "", 2 * self.indent.min(12));
        self.indent += usize::from(text.ends_with('{'));
    }

    fn is_proved(&self, claim: Claim) -> bool {
        self.claims.contains(&claim)
    }

    /// Prints the record of a fault at `site` if `condition` holds. `values` are its three numbers.
    fn fault_if(&mut self, condition: &str, site: SiteId, values: &str) {
        self.has_checks = true;
        emit!(
            self,
            "if ({condition}) __cl_fault(faults, {site}, {values});"
        );
    }

    fn takes_skip(&self, function: FunctionId) -> bool {
        self.is_in_lockstep && self.findings.collectives.functions.contains(&function)
    }

    fn space(&self, variable: VariableId) -> Address {
        self.tree.variables[variable].object.space
    }

    /// A kernel's `local` variables, which its entry declares and passes on.
    fn local_variables(&self, body: &Body) -> Vec<VariableId> {
        let is_used = |id: &VariableId| self.findings.origins.addressed.contains(id);
        Vec::from_iter(
            body.variables
                .clone()
                .filter(|id| self.space(*id) == Address::Local)
                .filter(is_used),
        )
    }

    fn function(&mut self, id: FunctionId, body: &Body) {
        let (tree, mut list) = (self.tree, String::new());
        let is_in_lockstep = self.takes_skip(id);
        if is_in_lockstep {
            list += ", uint skip";
        }
        let (function, parameters) = (&tree.functions[id], tree.parameters(id));
        for variable in parameters.clone() {
            let ty = &tree.variables[variable].object.ty;
            // An image cannot be copied to a variable.
            let prefix = if matches!(ty, Type::Image(..)) {
                'v'
            } else {
                'a'
            };
            let _ = write!(list, ", {} {prefix}{variable}", self.type_name(ty));
        }
        for variable in self.local_variables(body) {
            let _ = write!(list, ", local uchar *v{variable}");
        }
        let result = self.type_name(&function.result);
        emit!(
            self,
            "__cl_inline {result} __cl_f{id}(private __cl_faults *faults, local uint *ballot{list}) {{"
        );
        if let Some(contracts) = body.contracts {
            emit!(
                self,
                "#pragma OPENCL FP_CONTRACT {}",
                if contracts { "ON" } else { "OFF" }
            );
        }
        for variable in body.variables.clone() {
            let own = &tree.variables[variable];
            match own.object.ty {
                _ if own.object.space != Address::Private => {}
                Type::Image(..) => {}
                _ if own.contents.is_some() => self.fixed_variable(variable),
                _ => self.variable(variable, parameters.contains(&variable)),
            }
        }
        self.line("ulong at = 0, jumps = 0;");
        let mut samplers = BTreeSet::new();
        walk(&body.statements, &mut |statement| match statement {
            Statement::Loop { site, .. } => emit!(self, "ulong rounds{site} = 0;"),
            Statement::Builtin { arguments, .. } => {
                samplers.extend(arguments.iter().filter_map(Argument::sampler))
            }
            _ => {}
        });
        // Clang makes each use of a constant sampler a call. PoCL crashes if two such are merged from two branches.
        for bits in samplers {
            emit!(self, "sampler_t sampler{bits} = {};", sampler::spell(bits));
        }
        self.labels.clear();
        self.fallback = match &function.result {
            Type::Void => String::new(),
            ty => self.expr(&Expr::zero(ty.clone())),
        };
        if !is_in_lockstep {
            self.block(&body.statements, Jumps::default());
            emit!(self, "return {};", self.fallback);
        } else if function.result == Type::Void {
            self.in_lockstep(&body.statements, Jumps::default());
        } else {
            emit!(self, "{result} result = {};", self.fallback);
            self.in_lockstep(&body.statements, Jumps::default());
            self.line("return result;");
        }
        self.line("}");
    }
}
