//! Signatures for a program that its driver builds only without them.
//!
//! NVIDIA describes a kernel that has no parameters in assembly that it cannot read, which fails the
//! whole program. So they are read from a twin that never runs, where a macro gives each such kernel
//! a parameter.

use super::link::link;
use super::recipe::Recipe;
use super::{Inner, Program, Signature, Stage};

impl Program {
    /// Does nothing if the twin does not build, as when a kernel without parameters is also called.
    pub(super) fn take_signatures_from_twin(&self) {
        if let Some(signatures) = self.twin_signatures() {
            let _ = self.0.signatures.set(signatures);
        }
    }

    fn twin_signatures(&self) -> Option<Vec<(String, Signature)>> {
        let kernels = self.list_kernels().ok()?;
        let mut macros = String::new();
        for kernel in &kernels {
            if kernel.parameters == 0 {
                macros += &format!("#define {0}(x) {0}(int __cl_unused)\n", kernel.name);
            }
        }
        let compile = |recipe: &Recipe, stage| {
            let text = [&macros, recipe.map.text()].concat();
            Some(recipe.run(&text, &recipe.options, stage).ok()?.raw)
        };
        let raw = match &self.0.recipes[..] {
            [recipe] => compile(recipe, Stage::Executable)?,
            recipes => {
                let objects = recipes.iter().map(|recipe| compile(recipe, Stage::Object));
                let objects: Vec<_> = objects.collect::<Option<_>>()?;
                let inputs: Vec<_> = objects.iter().collect();
                link(self.owner(), self.targets(), &inputs, "").ok()?.0
            }
        };
        let twin = Inner::new(raw, self.owner(), self.targets(), Stage::Executable).publish();
        let has_parameters = |name: &str| {
            kernels
                .iter()
                .any(|kernel| kernel.name == name && kernel.parameters > 0)
        };
        let twins = twin.list_kernels().ok()?.into_iter();
        twins
            .filter(|twin| has_parameters(&twin.name))
            .map(|twin| Some((twin.name, twin.signature?)))
            .collect()
    }
}

#[cfg(test)]
mod tests {
    use crate::{Context, Program};

    #[test]
    fn a_twin_has_the_signatures_of_the_kernels_with_parameters() {
        let source = "kernel void idle(void) {}
            kernel void scale(float by, global float *x) { x[0] *= by; }
            kernel void rest() {}";
        let program = Program::from_source(&Context::auto().unwrap(), source).unwrap();
        let [(name, signature)] = &program.twin_signatures().unwrap()[..] else {
            panic!("only `scale` has parameters");
        };
        assert_eq!(name, "scale");
        assert_eq!(signature.to_string(), "(float by, global float* x)");
    }
}
