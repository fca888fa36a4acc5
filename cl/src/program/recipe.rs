//! A build from source with everything settled, which can be run, cached and run again.

use std::borrow::Cow;
use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};
use std::sync::{Arc, Mutex};

use cl_lang::Answers;
use cl_lang::source::{Inputs, Refusal, SourceMap};
use cl_sys::cl_program;
use xxhash_rust::xxh3::xxh3_64;

use super::cache::{CacheEntry, ProgramCache};
use super::log::BuildLog;
use super::options::{ARG_INFO, Options, Warnings, search_option};
use super::{Inner, Program, Stage, driver};
use crate::base::error::{ErrorKind, Fault, Res};
use crate::device::Device;
use crate::ffi::Owned;
use crate::runtime::Context;

pub(super) struct Recipe {
    pub context: Context,
    pub targets: Vec<Device>,
    pub map: SourceMap,
    pub options: String,
    /// The options as the user gave them.
    pub given: Options,
    /// What each device has said of its own macros under these options.
    pub answers: Mutex<HashMap<Device, Answers>>,
    pub warnings: Warnings,
    /// `None` also when the text and options do not say everything about the build.
    pub cache: Option<ProgramCache>,
    /// Why the driver may miss a header.
    unsearched: Vec<String>,
}

/// What the compiler made of a recipe.
pub(super) struct Translation {
    pub raw: Owned<cl_program>,
    log: BuildLog,
    /// Whether it succeeded only without the description of parameters.
    lacks_signatures: bool,
}

impl Recipe {
    pub fn new(
        context: Context,
        targets: Vec<Device>,
        inputs: &Inputs,
        options: &Options,
        cache: Option<ProgramCache>,
    ) -> Res<Self> {
        let mut unit = inputs.assemble().map_err(|refusal| match refusal {
            Refusal::File(why) => Fault::new(ErrorKind::Io, why),
            Refusal::Invalid(why) => Fault::new(ErrorKind::InvalidInput, why),
        })?;
        let quirks = context.quirks();
        if quirks.reports_quote_whole_text {
            unit.map.echo_files();
        }
        let (mut words, mut unsearched) = (options.render(&targets), Vec::new());
        for folder in &unit.search {
            match search_option(folder, quirks) {
                Ok(option) => words.push(option),
                Err(problem) => unsearched.push(problem),
            }
        }
        // An option that depends on the text makes the driver's cache tell texts apart.
        if quirks.own_cache_ignores_layout {
            words.push(format!(
                "-D __cl_text_{:x}",
                xxh3_64(unit.map.text().as_bytes())
            ));
        }
        let cache = cache.filter(|_| unit.self_contained && options.are_self_contained());
        Ok(Self {
            context,
            targets,
            map: unit.map,
            options: words.join(" "),
            given: options.clone(),
            answers: Mutex::default(),
            warnings: options.warnings(),
            cache,
            unsearched,
        })
    }

    pub fn make(self: Arc<Self>, stage: Stage) -> Res<Program> {
        let entry = if stage == Stage::Executable {
            CacheEntry::new(&self, "executable")
        } else {
            None
        };
        if let Some(program) = entry.as_ref().and_then(|entry| entry.load_program(&self)) {
            return Ok(program);
        }
        let mut text = Cow::Borrowed(self.map.text());
        // A text that the driver has seen would pass for want of a log.
        if self.warnings == Warnings::Fail && self.context.quirks().own_cache_drops_warnings {
            text += Cow::Owned(format!("// {:x}\n", RandomState::new().hash_one(())));
        }
        let Translation {
            raw,
            log,
            lacks_signatures,
        } = self.run(&text, &self.options, stage)?;
        let log = log.with(self.warnings);
        if self.warnings == Warnings::Fail && log.errors().next().is_some() {
            let fault = Fault::new(ErrorKind::Build, "");
            return Err(driver::explain(
                fault,
                "build",
                &self.targets,
                &self.options,
                log,
            ));
        }
        let inner = Inner::new(raw, &self.context, &self.targets, stage);
        let program = Inner {
            log,
            options: self.options.clone(),
            recipes: vec![self],
            ..inner
        }
        .publish();
        if lacks_signatures {
            program.take_signatures_from_twin();
        }
        if let Some(entry) = entry {
            entry.store_program(&program);
        }
        Ok(program)
    }

    /// Whether its text has the identifier `name`.
    pub fn mentions(&self, name: &str) -> bool {
        let (text, in_word) = (self.map.text(), |c: char| {
            c.is_ascii_alphanumeric() || c == '_'
        });
        (text.match_indices(name)).any(|(at, _)| {
            !text[..at].ends_with(in_word) && !text[at + name.len()..].starts_with(in_word)
        })
    }

    /// Hands `text` to the compiler. The log's positions are right if it starts with this recipe's.
    pub fn run(&self, text: &str, options: &str, stage: Stage) -> Res<Translation> {
        let raw = driver::from_text(&self.context, text)?;
        match driver::translate(&raw, &self.targets, stage, options, &self.map) {
            Ok(log) => Ok(Translation {
                raw,
                log,
                lacks_signatures: false,
            }),
            Err(fault) if options.contains(ARG_INFO) && is_caused_by_arg_info(&fault) => {
                Ok(Translation {
                    lacks_signatures: true,
                    ..self.run(text, &options.replace(ARG_INFO, ""), stage)?
                })
            }
            Err(fault) if self.unsearched.is_empty() => Err(fault),
            Err(fault) => {
                let message = format!("{fault}\nnote: {}", self.unsearched.join("\nnote: "));
                Err(fault.with_message(message))
            }
        }
    }
}

/// Whether NVIDIA has met a kernel without parameters: see [`super::twin`].
fn is_caused_by_arg_info(fault: &Fault) -> bool {
    fault.to_string().contains("Parsing error near '}'")
}
