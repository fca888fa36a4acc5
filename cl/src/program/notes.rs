//! What a driver's binary leaves out: the options, and all that launches are checked against.

use super::learned::Learned;
use super::record::{Reader, Writer};
use super::{Program, Signature, Stage};
use crate::base::error::Res;
use crate::base::sync::lock;
use crate::types::names::Numeric;

pub(super) struct Notes {
    pub options: String,
    pub has_exact_signs: bool,
    pub signatures: Vec<(String, Signature)>,
    pub learned: Learned,
}

impl Notes {
    /// Empty for a program that has no kernels yet.
    pub fn write(program: &Program) -> Res<Vec<u8>> {
        if program.0.stage != Stage::Executable {
            return Ok(Vec::new());
        }
        let kernels = program.list_kernels()?;
        let parameters = (kernels.iter().flat_map(|k| &k.signature)).flat_map(|s| &s.parameters);
        for parameter in parameters.filter(|parameter| !parameter.is_opaque()) {
            let name = parameter.pointee().unwrap_or(&parameter.type_name);
            if name == "void" || Numeric::parse(name).is_some() {
                continue;
            }
            // A pointer's stride is checked also where it is a typedef of numbers, which may be an array.
            if program.number_behind(name).is_none() || parameter.pointee().is_some() {
                program.size_of_type(name);
            }
        }
        for device in program.targets() {
            for kernel in kernels
                .iter()
                .filter(|_| device.quirks().picks_groups_too_large)
            {
                program.private_bytes(program.source_name(&kernel.name), device);
            }
        }
        let learned = lock(&program.0.learned).clone();
        let sizes =
            (learned.sizes.into_iter()).map(|(name, size)| (name, size.map(|size| size as u64)));

        let mut writer = Writer::default();
        writer.field(&program.0.options);
        writer.number(program.has_exact_signs().into());
        writer.signatures(&kernels);
        writer.list(
            &Vec::from_iter(learned.numbers.unwrap_or_default()),
            |w, (name, number)| {
                w.field(name);
                w.field(number);
            },
        );
        for amounts in [Vec::from_iter(sizes), Vec::from_iter(learned.private_bytes)] {
            let known = amounts
                .iter()
                .filter_map(|(name, bytes)| Some((name, (*bytes)?)));
            writer.list(&Vec::from_iter(known), |w, (name, bytes)| {
                w.field(name);
                w.number(*bytes);
            });
        }
        Ok(writer.0)
    }

    pub fn read(bytes: &[u8]) -> Option<Self> {
        let mut reader = Reader(bytes);
        let (options, has_exact_signs) = (reader.text()?, reader.number::<u8>()? != 0);
        let signatures = reader.signatures()?;
        let numbers = reader.list(|r| Some((r.text()?, r.text()?)))?;
        let sizes = reader.list(|r| Some((r.text()?, Some(r.number()?))))?;
        let private_bytes = reader.list(|r| Some((r.text()?, Some(r.number()?))))?;
        Some(Self {
            options,
            has_exact_signs,
            signatures,
            learned: Learned {
                sizes: sizes.into_iter().collect(),
                numbers: Some(numbers.into_iter().collect()),
                private_bytes: private_bytes.into_iter().collect(),
            },
        })
    }
}
