//! Asks a device's compiler which macros it defines, so that source can be read as it reads it.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::sync::Arc;

use cl_lang::source::{Inputs, Piece};
use cl_lang::{Answers, Question};

use super::options::{BuildFlag, Options};
use super::recipe::Recipe;
use super::{Program, Stage};
use crate::base::error::Res;
use crate::base::sync::lock;
use crate::device::Device;

impl Recipe {
    /// Builds other text, through the same cache.
    pub(super) fn build_beside(
        &self,
        text: String,
        options: &Options,
        device: &Device,
    ) -> Res<Program> {
        let (mut inputs, mut options) = (Inputs::default(), options.clone());
        let name = Some("<checked form>".to_owned());
        inputs.pieces.push(Piece::Text { name, text });
        options.flags.push(BuildFlag::NoWarnings);
        if device.quirks().optimised_code_fails {
            options.flags.push(BuildFlag::OptDisable);
            inputs.set_macro("__cl_inline", Some(String::new()));
        }
        let (context, cache) = (self.context.clone(), self.cache.clone());
        Arc::new(Recipe::new(
            context,
            vec![device.clone()],
            &inputs,
            &options,
            cache,
        )?)
        .make(Stage::Executable)
    }

    /// All that [`ask`](Self::ask) has found out about `device`.
    pub(super) fn answers(&self, device: &Device) -> Answers {
        lock(&self.answers).get(device).cloned().unwrap_or_default()
    }

    /// Finds out what the device's compiler defines these macros as. No query gives that, so it is read from which
    /// kernels a program has: one for a macro that is defined, and one for each bit of its value.
    pub(super) fn ask(&self, questions: BTreeSet<Question>, device: &Device) -> Res<()> {
        const SIGN: u32 = 64;
        if questions.is_empty() {
            return Ok(());
        }
        let mut text = String::from("kernel void asked(int a) {}\n");
        for (index, Question { name, needs_value }) in questions.iter().enumerate() {
            let _ = writeln!(text, "#ifdef {name}\nkernel void q{index}(int a) {{}}");
            for bit in (0..=SIGN).filter(|_| *needs_value) {
                let test = match bit {
                    SIGN => "< 0".into(),
                    _ => format!(">> {bit} & 1"),
                };
                let _ = writeln!(
                    text,
                    "#if ({name} + 0) {test}\nkernel void q{index}_{bit}(int a) {{}}\n#endif"
                );
            }
            text += "#endif\n";
        }
        let kernels = (self.build_beside(text, &self.given, device)?).list_kernels()?;
        let names = BTreeSet::from_iter(kernels.into_iter().map(|kernel| kernel.name));
        let value = |index: usize| {
            let bits = (0..=SIGN).filter(|bit| names.contains(&format!("q{index}_{bit}")));
            (names.contains(&format!("q{index}"))).then(|| {
                bits.map(|bit| if bit == SIGN { -1 } else { 1i128 } << bit)
                    .sum()
            })
        };
        (lock(&self.answers).entry(device.clone()).or_default())
            .extend(questions.into_iter().zip((0..).map(value)));
        Ok(())
    }
}
