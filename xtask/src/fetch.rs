//! `cargo xtask fetch`: downloads `cl.xml`. No other command contacts Khronos.
//!
//! curl does the downloading: it knows the system's certificates and the proxy variables, and a TLS
//! library would make every other command slower to build.

use std::io::Read;
use std::num::NonZeroU32;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, anyhow, bail, ensure};
use codegen::{facts, limits, parse};

use crate::checkout::{Checkout, XML, print};
use crate::pin::{self, FETCHED, PIN, Pin};

/// The seconds that connecting may take, and that a download may stand still.
const STALL: &str = "20";

#[derive(clap::Args)]
pub struct Options {
    /// A release such as v3.1.1 or a commit, if not the pinned one
    tag: Option<String>,
    /// Download URL/TAG/xml/cl.xml, and not from GitHub; CL_REGISTRY_URL sets it too
    #[arg(long, value_name = "URL")]
    base_url: Option<String>,
    /// How long the download may take
    #[arg(long, value_name = "SECONDS", default_value = "120")]
    timeout: NonZeroU32,
    #[command(flatten)]
    checkout: Checkout,
}

pub fn run(options: Options) -> Result<()> {
    let checkout = options.checkout;
    let pin = Pin::read(&checkout, PIN)?;
    let Some(tag) = options
        .tag
        .or_else(|| pin.as_ref()?.release().map(str::to_owned))
    else {
        bail!("{PIN} names no release; give one, as in `cargo xtask fetch v3.1.1`");
    };
    ensure!(facts::is_tag(&tag), "{tag:?} is not a tag such as v3.1.1");
    let over = pin.as_ref().map(|pin| pin.sha256.clone());
    let pin = pin.filter(|pin| pin.release() == Some(&tag));
    let variable = std::env::var("CL_REGISTRY_URL").ok();
    let base = options.base_url.or(variable.filter(|url| !url.is_empty()));
    let url = match (base, pin.as_ref().and_then(|pin| pin.url.clone())) {
        (None, Some(pinned)) => pinned,
        (base, _) => pin::url(base.as_deref().unwrap_or(pin::UPSTREAM), &tag),
    };

    print(&format!("downloading {url}\n"))?;
    let xml = download(&url, options.timeout).map_err(|cause| {
        anyhow!(
            "cannot download {url}: {cause:#}\n\
             To bring the file by hand, save xml/cl.xml from {tag} of KhronosGroup/OpenCL-Docs \
             as cl-{tag}.xml,\nand run `cargo xtask regen --xml cl-{tag}.xml`. \
             Regenerating the pinned release needs no download: the lock is enough."
        )
    })?;
    let fetched = Pin {
        over,
        ..Pin::new(Some(&tag), &xml)
    };
    match &pin {
        Some(pin) => ensure!(
            pin.sha256.eq_ignore_ascii_case(&fetched.sha256),
            "wrong checksum: the download has SHA-256 {}, but {PIN} says {}; nothing was saved",
            fetched.sha256,
            pin.sha256
        ),
        // With no checksum to go by, at least a login page or half a file is caught.
        None => parse::check_is_registry(&url, &xml).context("nothing was saved")?,
    }
    checkout.replace(&[(XML, &xml), (FETCHED, fetched.write().as_bytes())])?;
    print(&match pin {
        Some(_) => format!("saved {XML}, which matches the pin\n"),
        None => format!(
            "saved {XML}, SHA-256 {}\nnext: `cargo xtask diff {XML}`, then `cargo xtask regen`\n",
            fetched.sha256
        ),
    })
}

fn download(url: &str, timeout: NonZeroU32) -> Result<Vec<u8>> {
    let protocols = match url.split_once("://") {
        Some(("https", _)) => "=https",
        Some(("http", _)) => "=http,https",
        _ => bail!("the address must start with https:// or http://"),
    };
    let mut curl = Command::new("curl")
        .args([
            "--disable",
            "--silent",
            "--show-error",
            "--fail",
            "--globoff",
        ])
        .args(["--location", "--max-redirs", "10"])
        .args(["--proto", protocols, "--proto-redir", protocols])
        .args([
            "--connect-timeout",
            STALL,
            "--speed-limit",
            "1",
            "--speed-time",
            STALL,
        ])
        .args(["--max-time", &timeout.to_string(), "--url", url])
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .context("cannot start curl, which must be installed")?;
    let mut body = Vec::new();
    let stream = curl.stdout.take().expect("piped");
    // Dropping the stream at the limit is what stops curl.
    let read = stream.take(limits::FILE_BYTES + 1).read_to_end(&mut body);
    let output = curl.wait_with_output()?;
    read?;
    let limit = limits::FILE_BYTES;
    ensure!(
        body.len() as u64 <= limit,
        "it is larger than the limit of {} MiB",
        limit >> 20
    );
    let complaint = String::from_utf8_lossy(&output.stderr);
    match output.status.code() {
        Some(0) => Ok(body),
        Some(18) => bail!("it was cut short ({})", complaint.trim()),
        Some(22) if complaint.contains("404") => {
            bail!("there is no such release ({})", complaint.trim())
        }
        _ => bail!("{}", complaint.trim()),
    }
}
