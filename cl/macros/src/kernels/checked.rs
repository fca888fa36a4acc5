//! The option `checked`: a kernel that `Kernel::run` would refuse is a compile error.

use cl_lang::Cause;
use cl_lang::checked::{self, Dialect, Module};
use cl_lang::signatures::Kernel;
use cl_lang::source::Unit;

use super::files::describe;
use super::options::Options;

/// A message for each kernel that cannot be checked.
pub fn refusals(
    unit: &Unit,
    options: &Options,
    kernels: &[Kernel],
) -> impl Iterator<Item = String> {
    let module = Module::read(&[checked::Unit {
        map: &unit.map,
        dialect: Dialect {
            address_bits: 64,
            has_double_literals: true,
            // A shared struct is declared in Rust, where a macro cannot look.
            has_late_types: !options.structs.is_empty(),
        },
        macros: &options.macros(),
        answers: None,
    }]);
    kernels.iter().filter_map(move |Kernel { name, .. }| {
        let mut problem = module.as_ref().ok()?.verify(name).err()?;
        problem.message = format!("kernel `{name}` cannot be checked: {}", problem.message);
        (problem.cause != Cause::LateType).then(|| {
            let advice = "without `checked`, its method is `unsafe` and uses `launch`";
            format!("{}\n{advice}", describe(unit, &problem))
        })
    })
}
