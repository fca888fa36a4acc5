//! `cargo xtask fetch`: downloads `cl.xml`. No other command contacts Khronos.
//!
//! curl does the downloading: it knows the system's certificates and the proxy variables, and a TLS
//! library would make every other command slower to build.

use std::io::Read;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, anyhow, bail, ensure};
use codegen::{limits, parse};

use crate::checkout::{Options, XML, print};
use crate::pin::{self, FETCHED, PIN, Pin};

/// Sets the base URL, as `--base-url` does.
const BASE_URL: &str = "CL_REGISTRY_URL";

/// The seconds that a download may take unless `--timeout` says otherwise.
const TIMEOUT: u32 = 120;

/// The seconds that connecting may take, and that a download may stand still.
const STALL: &str = "20";

pub fn run(args: &[String]) -> Result<()> {
    let options = Options::parse(args, &[], &["--base-url", "--timeout"])?;
    let checkout = options.checkout();
    let pin = Pin::read(&checkout, PIN)?;
    let tag = match (
        &options.operands[..],
        pin.as_ref().and_then(|pin| pin.tag.as_ref()),
    ) {
        ([tag], _) | ([], Some(tag)) => tag.clone(),
        ([], None) => bail!("{PIN} names no release; give one, as in `cargo xtask fetch v3.1.1`"),
        _ => bail!("usage: cargo xtask fetch [TAG] [--base-url URL] [--timeout SECONDS]"),
    };
    ensure!(pin::is_tag(&tag), "{tag:?} is not a tag such as v3.1.1");
    let timeout = match options.get("--timeout").map(str::parse) {
        None => TIMEOUT,
        Some(Ok(seconds @ 1..)) => seconds,
        Some(_) => bail!("`--timeout` takes a whole number of seconds, 1 or more"),
    };
    let pin = pin.filter(|pin| pin.tag.as_ref() == Some(&tag));
    let variable = std::env::var(BASE_URL).ok().filter(|base| !base.is_empty());
    let base = options.get("--base-url").or(variable.as_deref());
    let url = match (base, pin.as_ref().and_then(|pin| pin.url.clone())) {
        (None, Some(pinned)) => pinned,
        (base, _) => pin::url(base.unwrap_or(pin::UPSTREAM), &tag),
    };

    print(&format!("downloading {url}\n"))?;
    let xml = download(&url, timeout).map_err(|cause| {
        anyhow!(
            "cannot download {url}: {cause:#}\n\
             To bring the file by hand, save xml/cl.xml from tag {tag} of KhronosGroup/OpenCL-Docs \
             as cl-{tag}.xml,\nand run `cargo xtask regen --xml cl-{tag}.xml`. \
             Regenerating the pinned release needs no download: the lock is enough."
        )
    })?;
    let fetched = Pin::new(Some(&tag), &xml);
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

fn download(url: &str, timeout: u32) -> Result<Vec<u8>> {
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
