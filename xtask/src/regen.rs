//! `cargo xtask regen`: brings the generated files, the locks and the pin up to date.
//!
//! Everything is worked out before anything is written, so a failure leaves the checkout as it was.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use codegen::emit::{self, Files};
use codegen::surface::Surface;
use codegen::{LOCK, Todos, lock, resolve};

use crate::checkout::{Checkout, Registry, XML, print};
use crate::pin::{self, FETCHED, PIN, Pin};

const PUBLIC: &str = "registry/public.lock";

#[derive(clap::Args, Default)]
pub struct Options {
    /// The registry to generate from
    #[arg(long, value_name = "FILE")]
    xml: Option<PathBuf>,
    /// Write nothing, and fail on an edited, missing or stray file
    #[arg(long)]
    check: bool,
    /// Go on although public names vanish or change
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
    let checkout = options.checkout;
    let mut todos = Todos::new();
    let downloaded = Some(checkout.path(XML)).filter(|path| path.exists());
    let xml = options.xml.or(downloaded);
    print(&format!(
        "reading {}\n",
        xml.as_deref().unwrap_or(LOCK.as_ref()).display()
    ))?;
    let registry = match xml {
        Some(path) => Registry::from_xml(&path, &mut todos)?,
        None => checkout.lock()?,
    };
    let model = resolve::resolve(
        &registry.name,
        &registry.facts,
        &checkout.rules()?,
        &mut todos,
    )?;
    let surface = Surface::of(&model);
    let mut files = emit::emit(&model)?;
    files.insert(LOCK.into(), lock::write(&registry.facts));
    files.insert(PUBLIC.into(), surface.write());
    let moved = moved_pin(&checkout, &registry, &mut todos)?;
    files.extend(moved.as_ref().map(|pin| (PIN.into(), pin.write())));
    let plan = Plan::new(&checkout, &files)?;

    let mut report = String::new();
    if options.check {
        plan.check()?;
        report += &format!("{} files are up to date\n", files.len());
    } else {
        if !options.allow_breaking {
            refuse_breaks(&checkout, &surface)?;
        }
        plan.apply(&checkout)?;
        if let Some(Pin { tag, sha256, .. }) = moved {
            report += &format!("the pin moves to {}\n", tag.unwrap_or(sha256));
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

/// The new pin, if the registry is another one than the lock was made from.
fn moved_pin(checkout: &Checkout, registry: &Registry, todos: &mut Todos) -> Result<Option<Pin>> {
    let current = Pin::read(checkout, PIN)?;
    let Some(xml) = &registry.xml else {
        return Ok(None);
    };
    let sha256 = pin::sha256(xml);
    if current.as_ref().is_some_and(|pin| pin.sha256 == sha256) {
        return Ok(None);
    }
    if let Some(fetched) = Pin::read(checkout, FETCHED)?.filter(|pin| pin.sha256 == sha256) {
        return Ok(Some(fetched));
    }
    // The same registry saved another way has another checksum, which no download would match.
    if current.is_some()
        && checkout
            .lock()
            .is_ok_and(|lock| lock.facts == registry.facts)
    {
        return Ok(None);
    }
    let stem = Path::new(&registry.name)
        .file_stem()
        .and_then(|stem| stem.to_str());
    let tag = stem.and_then(|stem| stem.strip_prefix("cl-"));
    let tag =
        tag.filter(|tag| matches!(tag.as_bytes(), [b'v', b'0'..=b'9', ..]) && pin::is_tag(tag));
    if tag.is_none() {
        todos.insert(format!(
            "{PIN}: the release of {} is not known; add its `tag`",
            registry.name
        ));
    }
    Ok(Some(Pin::new(tag, xml)))
}

fn refuse_breaks(checkout: &Checkout, surface: &Surface) -> Result<()> {
    let released = match checkout.read(PUBLIC)? {
        Some(bytes) => Surface::read(PUBLIC, &bytes)?,
        None if checkout.path(LOCK).exists() => {
            Surface::of(&codegen::locked_model(&checkout.path(""))?)
        }
        None => Surface::default(),
    };
    let breaks = released.breaks(surface);
    let list: String = breaks
        .iter()
        .map(|broken| format!("  {broken}\n"))
        .collect();
    ensure!(
        breaks.is_empty(),
        "nothing was written, because public names would vanish or change ({}):\n{list}\
         Keep a renamed item with a row under [aliases] in registry/names.toml, or pass --allow-breaking.",
        breaks.len()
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
