//! Asks the compiler for the size of one of a program's types, which no query gives.

use cl_sys::*;

use super::cache::CacheEntry;
use super::link::link;
use super::options::BuildFlag;
use super::recipe::Recipe;
use super::{Program, Stage};
use crate::ffi::{Owned, ask, create};

impl Program {
    pub(super) fn measure(&self, c_type: &str) -> Option<usize> {
        let name = c_type.split(' ').next_back()?;
        let in_word = |c: char| c.is_ascii_alphanumeric() || c == '_';
        if name.is_empty() || !c_type.chars().all(|c| in_word(c) || c == ' ') {
            return None;
        }
        // A macro of the type's name, defined further down, would have another type measured.
        let probe = format!(
            "\n#undef {name}\n__kernel \
             __attribute__((reqd_work_group_size(sizeof({c_type}), 1, 1))) \
             void __cl_probe(int __cl_unused) {{}}\n"
        );
        if let [recipe] = &self.0.recipes[..] {
            let entry = CacheEntry::new(recipe, &probe);
            return entry.as_ref().and_then(CacheEntry::load_size).or_else(|| {
                let size = self.read(&run(recipe, &probe, Stage::Executable)?)?;
                entry.inspect(|entry| entry.store_size(size));
                Some(size)
            });
        }
        // Each unit of a link can give the name another meaning: all that use it must agree.
        let recipes = &self.0.recipes;
        let objects = recipes.iter().map(|recipe| run(recipe, "", Stage::Object));
        let objects: Vec<_> = objects.collect::<Option<_>>()?;
        agreed(
            (0..recipes.len())
                .filter(|&index| recipes[index].mentions(name))
                .map(|index| {
                    let probed = run(&recipes[index], &probe, Stage::Object)?;
                    let mut inputs: Vec<_> = objects.iter().collect();
                    inputs[index] = &probed;
                    self.read(&link(self.owner(), self.targets(), &inputs, "").ok()?.0)
                }),
        )
    }

    /// The size that the probe kernel of `program` carries as its work-group size.
    fn read(&self, program: &Owned<cl_program>) -> Option<usize> {
        // SAFETY: the program is a live executable, and the name is terminated.
        let kernel =
            unsafe { create!(clCreateKernel(program.raw(), c"__cl_probe".as_ptr())) }.ok()?;
        agreed(self.targets().iter().map(|device| {
            let (kernel, device) = (kernel.raw(), device.as_raw());
            let query = CL_KERNEL_COMPILE_WORK_GROUP_SIZE;
            // SAFETY: the kernel is live and built for the device, and the answer is three numbers.
            let group: [usize; 3] =
                unsafe { ask!(clGetKernelWorkGroupInfo(kernel, device, query)) }.ok()?;
            Some(group[0]).filter(|&size| size > 0)
        }))
    }
}

/// Compiles the recipe again with `probe` at its end, and without repeating its warnings.
fn run(recipe: &Recipe, probe: &str, stage: Stage) -> Option<Owned<cl_program>> {
    let quiet = recipe
        .targets
        .iter()
        .all(|device| BuildFlag::NoWarnings.applies_to(device));
    let options = [recipe.options.as_str(), if quiet { " -w" } else { "" }].concat();
    let text = [recipe.map.text(), probe].concat();
    Some(recipe.run(&text, &options, stage).ok()?.raw)
}

fn agreed(mut sizes: impl Iterator<Item = Option<usize>>) -> Option<usize> {
    let first = sizes.next()??;
    sizes.all(|size| size == Some(first)).then_some(first)
}
