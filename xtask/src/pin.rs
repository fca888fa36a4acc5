//! `registry/pin.toml`: which release of `cl.xml` the lock was made from.

use anyhow::Result;
use codegen::{rules, text};
use serde::Deserialize;
use sha2::{Digest, Sha256};

use crate::checkout::Checkout;

pub const PIN: &str = "registry/pin.toml";

/// The same for the last download, from which `regen` learns the tag of `registry/cl.xml`.
pub const FETCHED: &str = "registry/fetched.toml";

/// Where Khronos's releases are, each under its tag.
pub const UPSTREAM: &str = "https://raw.githubusercontent.com/KhronosGroup/OpenCL-Docs";

#[derive(Clone, PartialEq, Deserialize)]
pub struct Pin {
    /// Both are absent for a file of unknown origin.
    pub tag: Option<String>,
    pub url: Option<String>,
    pub sha256: String,
}

pub fn url(base: &str, tag: &str) -> String {
    format!("{}/{tag}/xml/cl.xml", base.trim_end_matches('/'))
}

pub fn sha256(bytes: &[u8]) -> String {
    Sha256::digest(bytes)
        .iter()
        .map(|byte| format!("{byte:02x}"))
        .collect()
}

/// Whether `text` can stand in a URL and in the pin as it is.
pub fn is_tag(text: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_alphanumeric())
        && text
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || "._-".contains(c))
}

impl Pin {
    pub fn new(tag: Option<&str>, xml: &[u8]) -> Self {
        Self {
            tag: tag.map(str::to_owned),
            url: tag.map(|tag| url(UPSTREAM, tag)),
            sha256: sha256(xml),
        }
    }

    pub fn read(checkout: &Checkout, file: &str) -> Result<Option<Self>> {
        let parse = |bytes: Vec<u8>| rules::parse_toml(file, &text::decode(file, &bytes)?);
        Ok(checkout.read(file)?.map(parse).transpose()?)
    }

    pub fn write(&self) -> String {
        let keys = [
            ("tag", self.tag.as_ref()),
            ("url", self.url.as_ref()),
            ("sha256", Some(&self.sha256)),
        ];
        let rows = keys
            .into_iter()
            .filter_map(|(key, value)| Some(format!("{key} = \"{}\"\n", value?)));
        format!(
            "# A release of cl.xml from KhronosGroup/OpenCL-Docs. Written by `cargo xtask`.\nformat = {}\n{}",
            rules::FORMAT,
            rows.collect::<String>()
        )
    }
}
