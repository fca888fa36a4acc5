//! `cargo xtask regen`: brings the generated files, the locks and the pin up to date.
//!
//! Everything is worked out before anything is written, so a failure leaves the checkout as it was.

use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use codegen::emit::{self, Files};
use codegen::surface::Surface;
use codegen::update::{Released, Update, update};
use codegen::{LOCK, Rules, Todos, lock};

use crate::checkout::{Checkout, PUBLIC, Registry, XML, print};
use crate::pin::{self, PIN, Pin};

#[derive(clap::Args, Default)]
pub struct Options {
    /// The registry to generate from
    #[arg(long, value_name = "FILE")]
    xml: Vec<PathBuf>,
    /// Write nothing, and fail on an edited, missing or stray file
    #[arg(long)]
    check: bool,
    /// Keep no released name that the registry has dropped or changed, for a new major version
    #[arg(long)]
    allow_breaking: bool,
    // `diff` takes its registry this way, so the mistake is likely enough to get advice.
    #[arg(hide = true)]
    operand: Option<String>,
    #[command(flatten)]
    checkout: Checkout,
}

pub fn run(options: Options) -> Result<()> {
    if let Some(operand) = options.operand {
        bail!("`regen` takes a registry as `--xml {operand}`");
    }
    ensure!(
        options.xml.len() < 2,
        "`--xml` is given more than once; there is one registry, and files that add to it go in \
         registry/extensions/"
    );
    let checkout = options.checkout;
    let mut todos = Todos::new();
    let downloaded = Some(checkout.path(XML)).filter(|path| path.exists());
    let xml = options.xml.first().or(downloaded.as_ref());
    print(&format!(
        "reading {}\n",
        xml.map_or(LOCK.as_ref(), PathBuf::as_path).display()
    ))?;
    let registry = match xml {
        Some(path) => Registry::from_xml(path, &mut todos)?,
        None => checkout.lock()?,
    };
    let moved = pin::moved(&checkout, &registry, &mut todos)?;
    if let Some(moved) = moved.as_ref().filter(|_| options.xml.is_empty()) {
        pin::check_not_stale(&checkout, &registry, moved)?;
    }
    let pin = moved.clone().or(Pin::read(&checkout, PIN)?);
    if let Some(pin) = pin.as_ref().filter(|_| xml.is_none()) {
        pin.check_lock(&checkout)?;
    }
    let rules = checkout.rules()?;
    let mut released = checkout.released(&rules)?;
    if let Some(Released { surface, .. }) = &mut released {
        if options.allow_breaking {
            *surface = Surface::default();
        } else if let Some(on_disk) = checkout.read(PUBLIC)?.filter(|_| options.check) {
            // So that the tests pass between `--allow-breaking` and its commit.
            *surface = std::mem::take(surface).shared_with(&Surface::read(PUBLIC, &on_disk)?);
        }
    }
    let layers = checkout.layers(&registry, &mut todos)?;
    let release = pin.as_ref().and_then(Pin::release);
    let update = update(layers, release, released.as_ref(), &rules, &mut todos)?;
    refuse_breaks(&update, &rules, &todos)?;
    let mut files = emit::emit(&update.model)?;
    files.insert(
        LOCK.into(),
        pin::stamp(lock::write(&update.layers), pin.as_ref()),
    );
    files.insert(PUBLIC.into(), update.surface.write());
    files.extend(moved.as_ref().map(|pin| (PIN.into(), pin.write())));
    let plan = Plan::new(&checkout, &files)?;

    let mut report = String::new();
    if options.check {
        plan.check()?;
        report += &format!("{} files are up to date\n", files.len());
    } else {
        plan.apply(&checkout)?;
        if let Some(pin) = moved {
            report += &format!(
                "the pin moves to {}\n",
                pin.release().unwrap_or(&pin.sha256)
            );
        }
        let (written, removed) = (plan.write.len(), plan.stray.len());
        report += &format!(
            "{written} of {} files written, {removed} removed\n",
            files.len()
        );
    }
    report.extend(todos.iter().map(|todo| format!("to do: {todo}\n")));
    print(&report)
}

fn refuse_breaks(update: &Update, rules: &Rules, todos: &Todos) -> Result<()> {
    let mut list = String::new();
    for (broken, row) in &update.breaks {
        list.extend(row.iter().map(|row| format!("  {row}\n")));
        let source = format!("`{}`", broken.source);
        let causes = todos.iter().filter(|todo| todo.contains(&source));
        list.extend(causes.map(|cause| format!("  {cause}\n")));
        list += &format!("  {broken}\n");
    }
    ensure!(
        list.is_empty(),
        "nothing was written, because the rows in registry/ would change released names ({}):\n{list}\
         Put the rows back as they were. To give a released query another type, add a second form of it:\n\
         `CL_X_V2 = \"CL_X\"` under [changed] in names.toml, and its type under [results] in queries.toml.",
        update.breaks.len()
    );
    let rows = update
        .unnamed
        .iter()
        .map(|(new, old)| format!("{new} = \"{old}\"\n"));
    ensure!(
        update.unnamed.is_empty(),
        "nothing was written, because released items have changed. Each keeps its name and meaning, and\n\
         its new form needs a name. Paste these rows under [changed], at the end of registry/names.toml,\n\
         and run this again:\n\n{}{}",
        if rules.has_changed_table() {
            ""
        } else {
            "[changed]\n"
        },
        rows.collect::<String>()
    );
    Ok(())
}

/// How the checkout differs from what it should hold.
struct Plan<'a> {
    /// Each file to write, and what is wrong with it now.
    write: Vec<(&'a str, &'a [u8], &'static str)>,
    stray: Vec<String>,
}

impl<'a> Plan<'a> {
    fn new(checkout: &Checkout, files: &'a Files) -> Result<Self> {
        let (mut write, mut stray) = (Vec::new(), Vec::new());
        for (path, text) in files {
            match std::fs::read(checkout.path(path)) {
                Ok(bytes) if bytes == text.as_bytes() => {}
                Ok(_) => write.push((path.as_str(), text.as_bytes(), "differs")),
                Err(_) => write.push((path.as_str(), text.as_bytes(), "missing")),
            }
        }
        for folder in emit::FOLDERS {
            stray.extend(
                checkout
                    .list(folder)?
                    .into_iter()
                    .filter(|path| !files.contains_key(path)),
            );
        }
        Ok(Self { write, stray })
    }

    fn check(&self) -> Result<()> {
        let wrong = self.write.iter().map(|&(path, _, fault)| (fault, path));
        let wrong = wrong.chain(self.stray.iter().map(|path| ("stray", path.as_str())));
        let list: String = wrong
            .map(|(fault, path)| format!("\n  {fault}: {path}"))
            .collect();
        ensure!(
            list.is_empty(),
            "the generated files are out of date; run `cargo xtask regen`{list}"
        );
        Ok(())
    }

    fn apply(&self, checkout: &Checkout) -> Result<()> {
        let files: Vec<_> = self
            .write
            .iter()
            .map(|&(path, bytes, _)| (path, bytes))
            .collect();
        checkout.replace(&files)?;
        self.stray.iter().try_for_each(|path| {
            std::fs::remove_file(checkout.path(path))
                .with_context(|| format!("cannot remove {path}"))
        })
    }
}
