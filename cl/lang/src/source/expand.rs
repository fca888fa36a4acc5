//! Pastes headers into their sources, leaving every condition for the compiler to decide.
//!
//! The driver then needs no file, so paths with spaces, odd encodings and headers from memory
//! work everywhere, and the text alone says what is built.

use std::collections::HashMap;

use super::files::{File, Files, Link, UNNAMED};
use super::map::SourceMap;
use super::scan::{Directive, split_word};
use super::{Macro, text};

/// How deep includes nest, as in Clang and GCC.
const MAX_DEPTH: usize = 200;

pub(super) fn expand(files: &Files, macros: &[Macro]) -> Result<SourceMap, String> {
    let mut changes: HashMap<&str, usize> = HashMap::new();
    let directives = files.all.iter().flat_map(|file| &file.outline.directives);
    let in_files = directives.filter(|d| d.keyword == "define" || d.keyword == "undef");
    for name in in_files
        .map(|d| &d.operand)
        .chain(macros.iter().map(|m| &m.name))
    {
        *changes.entry(split_word(name).0).or_default() += 1;
    }
    // A guard counts only if nothing else defines or undefines its macro.
    let guarded = |file: &File| {
        file.outline
            .guard
            .as_deref()
            .is_some_and(|g| changes[g] == 1)
    };
    let mut expander = Expander {
        files: &files.all,
        guarded: files.all.iter().map(guarded).collect(),
        included: Vec::new(),
        stack: Vec::new(),
        map: SourceMap::default(),
    };
    for Macro { name, .. } in macros {
        expander
            .map
            .generate(&format!("#undef {}", split_word(name).0));
    }
    if !macros.is_empty() {
        expander.map.move_to("<options>", 1);
    }
    for Macro { name, value } in macros {
        if let Some(value) = value {
            expander.map.copy(&format!("#define {name} {value}\n"));
        }
    }
    for &root in &files.roots {
        expander.paste(root)?;
    }
    Ok(expander.map)
}

struct Expander<'a> {
    files: &'a [File],
    guarded: Vec<bool>,
    /// Files that are read once only, and that the compiler has read if it gets this far. Leaving
    /// them out ends cycles, and keeps a web of headers from multiplying.
    included: Vec<usize>,
    stack: Vec<usize>,
    map: SourceMap,
}

/// An `#if` whose `#endif` has not come yet.
struct Conditional {
    /// The length of `included` before it.
    included: usize,
    /// The number of `#line` directives before it.
    moves: usize,
}

impl Expander<'_> {
    fn paste(&mut self, index: usize) -> Result<(), String> {
        if self.included.contains(&index) {
            return Ok(());
        }
        let file = &self.files[index];
        let source = file.text.as_deref().unwrap_or_default();
        if self.map.text().len() + source.len() > text::LIMIT {
            let limit = text::LIMIT >> 20;
            return Err(format!(
                "including `{}` takes the source past {limit} MiB",
                file.name
            ));
        }
        if let Some((at, problem)) = file.outline.unbalanced {
            self.map
                .move_to(&file.name, source[..at].matches('\n').count() + 1);
            let start = source[..at].rfind('\n').map_or(0, |end| end + 1);
            let line = source[start..].lines().next().unwrap_or_default();
            self.map.replace(line, &format!("#error {problem}"));
            return Ok(());
        }
        // `#pragma once` means nothing in pasted text, so it becomes a guard.
        let once = file.outline.directives.iter().any(is_pragma_once);
        if once {
            self.map.generate(&format!("#ifndef __cl_once_{index}"));
        }
        if file.name == UNNAMED && self.map.text().is_empty() && !source.contains("__FILE__") {
            self.map.begin(&file.name);
        } else {
            self.map.move_to(&file.name, 1);
        }
        if self.guarded[index] {
            self.included.push(index);
        }
        self.stack.push(index);
        self.paste_body(index, source)?;
        self.stack.pop();
        if once {
            self.map.generate("#endif");
        }
        Ok(())
    }

    fn paste_body(&mut self, index: usize, source: &str) -> Result<(), String> {
        let file = &self.files[index];
        let mut open: Vec<Conditional> = Vec::new();
        // The guard's own conditional is taken the first time, so it is not counted as one.
        let guard_depth = usize::from(self.guarded[index]);
        let mut done = 0;
        for (directive, link) in file.outline.directives.iter().zip(&file.links) {
            self.map.copy(&source[done..directive.bytes.start]);
            done = directive.bytes.end;
            let written = &source[directive.bytes.clone()];
            let Directive {
                keyword, operand, ..
            } = directive;
            match link {
                Link::File(header) => self.include(*header, written)?,
                Link::Condition(test) => self.map.replace(written, &format!("#{keyword} {test}")),
                Link::None if is_pragma_once(directive) => {
                    self.map
                        .replace(written, &format!("#define __cl_once_{index}"));
                    if open.len() <= guard_depth {
                        self.included.push(index);
                    }
                }
                // Clang has pragmas whose purpose is to crash it, and it runs in this process.
                Link::None if keyword == "pragma" && is_clang_debug(operand) => {
                    self.map.replace(
                        written,
                        "#error the __debug pragmas of Clang are not allowed",
                    );
                }
                Link::None => self.map.copy(written),
            }
            match keyword.as_str() {
                "if" | "ifdef" | "ifndef" => {
                    open.push(Conditional {
                        included: self.included.len(),
                        moves: self.map.moves(),
                    });
                }
                "elif" | "elifdef" | "elifndef" | "else" | "endif" => {
                    let Some(conditional) = open.last() else {
                        continue;
                    };
                    if open.len() > guard_depth {
                        self.included.truncate(conditional.included);
                    }
                    // The compiler skips a `#line` along with the branch that holds it.
                    if conditional.moves != self.map.moves() {
                        self.map.restate();
                    }
                    if keyword == "endif" {
                        open.pop();
                    }
                }
                "line" => self.map.follow(operand),
                _ => {}
            }
        }
        self.map.copy(&source[done..]);
        Ok(())
    }

    fn include(&mut self, header: usize, written: &str) -> Result<(), String> {
        let File { name, text, .. } = &self.files[header];
        // A file may include itself under a condition, as a template does. Whether that ends is
        // for the compiler to find: it gets a number of copies, and an error beneath the last.
        let copies = self.stack.iter().filter(|&&open| open == header).count();
        let allowed = if self.map.text().len() < 1 << 20 {
            16
        } else {
            2
        };
        let problem = match text {
            _ if self.included.contains(&header) => None,
            Err(problem) => Some(problem.as_str()),
            Ok(_) if copies >= allowed => Some("includes itself; it needs an include guard"),
            Ok(_) if self.stack.len() >= MAX_DEPTH => Some("is included too deeply"),
            Ok(_) => {
                self.map.replace(written, "");
                let (name, line) = self.map.position();
                self.paste(header)?;
                self.map.move_to(&name, line);
                return Ok(());
            }
        };
        let error = problem.map(|problem| format!("#error {:?}", format!("{name} {problem}")));
        self.map.replace(written, &error.unwrap_or_default());
        Ok(())
    }
}

fn is_pragma_once(directive: &Directive) -> bool {
    directive.keyword == "pragma" && directive.operand == "once"
}

fn is_clang_debug(pragma: &str) -> bool {
    matches!(split_word(pragma), ("clang", rest) if rest.starts_with("__debug"))
}
