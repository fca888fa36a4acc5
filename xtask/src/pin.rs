//! `registry/pin.toml`: which release of `cl.xml` the lock was made from.

use std::path::Path;

use anyhow::{Result, ensure};
use codegen::facts::Facts;
use codegen::{LOCK, Todos, rules, text};
use serde::Deserialize;
use sha2::{Digest, Sha256};

use crate::checkout::{Checkout, Registry, XML};

pub const PIN: &str = "registry/pin.toml";

/// The same for the last download, from which `regen` learns the tag of `registry/cl.xml`.
pub const FETCHED: &str = "registry/fetched.toml";

/// Where Khronos's releases are, each under its tag.
pub const UPSTREAM: &str = "https://raw.githubusercontent.com/KhronosGroup/OpenCL-Docs";

const STAMP: &str = "# Made from the cl.xml with SHA-256 ";

#[derive(Clone, PartialEq, Deserialize)]
pub struct Pin {
    /// A file of unknown origin has neither a tag, nor a commit, nor an address.
    pub tag: Option<String>,
    pub commit: Option<String>,
    pub url: Option<String>,
    pub sha256: String,
    /// For a download, the checksum that the pin had at the time.
    pub over: Option<String>,
}

pub fn url(base: &str, release: &str) -> String {
    format!("{}/{release}/xml/cl.xml", base.trim_end_matches('/'))
}

fn sha256(bytes: &[u8]) -> String {
    Sha256::digest(bytes)
        .iter()
        .map(|byte| format!("{byte:02x}"))
        .collect()
}

fn is_commit(text: &str) -> bool {
    (7..=40).contains(&text.len()) && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// What the name `cl-v3.1.1.xml` or `cl-COMMIT.xml` says. Any other is not known to be Khronos's.
fn release_in(file: &str) -> Option<&str> {
    let release = Path::new(file).file_stem()?.to_str()?.strip_prefix("cl-")?;
    let is_number = |part: &str| !part.is_empty() && part.bytes().all(|it| it.is_ascii_digit());
    let is_tag = (release.strip_prefix('v')).is_some_and(|it| it.split('.').all(is_number));
    (is_tag || is_commit(release)).then_some(release)
}

/// Ends a lock with the checksum of the registry that it was made from.
pub fn stamp(lock: String, pin: Option<&Pin>) -> String {
    lock + &pin.map_or(String::new(), |pin| format!("{STAMP}{}\n", pin.sha256))
}

impl Pin {
    /// Refuses a lock that was made from another registry, as a merge can leave it.
    pub fn check_lock(&self, checkout: &Checkout) -> Result<()> {
        let lock = text::decode(LOCK, &checkout.read(LOCK)?.unwrap_or_default())?.to_string();
        let stamp = lock.lines().find_map(|line| line.strip_prefix(STAMP));
        ensure!(
            stamp.is_none_or(|stamp| stamp.trim().eq_ignore_ascii_case(&self.sha256)),
            "nothing was written, because {LOCK} was not made from the release in {PIN}.\n\
             After a merge, take both from one side. Or run `cargo xtask fetch`, and then this again."
        );
        Ok(())
    }

    /// `release` is a tag or a commit.
    pub fn new(release: Option<&str>, xml: &[u8]) -> Self {
        Self {
            tag: release.filter(|it| !is_commit(it)).map(str::to_owned),
            commit: release.filter(|it| is_commit(it)).map(str::to_owned),
            url: release.map(|release| url(UPSTREAM, release)),
            sha256: sha256(xml),
            over: None,
        }
    }

    /// Its tag or its commit.
    pub fn release(&self) -> Option<&str> {
        let release = self.tag.as_deref().or(self.commit.as_deref());
        release.filter(|release| codegen::facts::is_tag(release))
    }

    pub fn read(checkout: &Checkout, file: &str) -> Result<Option<Self>> {
        let parse = |bytes: Vec<u8>| rules::parse_toml(file, &text::decode(file, &bytes)?);
        Ok(checkout.read(file)?.map(parse).transpose()?)
    }

    pub fn write(&self) -> String {
        let keys = [
            ("tag", self.tag.as_ref()),
            ("commit", self.commit.as_ref()),
            ("url", self.url.as_ref()),
            ("sha256", Some(&self.sha256)),
            ("over", self.over.as_ref()),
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

/// Whether two registries are the same, but for what an older lock does not record.
fn is_same_api(a: &Facts, b: &Facts) -> bool {
    let [a, b] = [a, b].map(|facts| {
        let mut facts = facts.clone();
        for provider in facts.providers.values_mut() {
            (provider.depends, provider.obsolete) = (None, false);
            provider
                .requires
                .values_mut()
                .for_each(|it| it.depends = None);
        }
        facts
    });
    a == b
}

/// The new pin, if `registry` is another one than the lock was made from.
pub fn moved(checkout: &Checkout, registry: &Registry, todos: &mut Todos) -> Result<Option<Pin>> {
    let current = Pin::read(checkout, PIN)?;
    let Some(xml) = &registry.xml else {
        return Ok(None);
    };
    let mut pin = Pin::new(release_in(&registry.name), xml);
    if let Some(fetched) = Pin::read(checkout, FETCHED)?.filter(|it| it.sha256 == pin.sha256) {
        pin = Pin {
            over: None,
            ..fetched
        };
    }
    if let Some(current) = current
        && (pin.release().is_none() || pin.release() == current.release())
    {
        // The same registry saved another way has another checksum, which no download would match.
        let is_same = |lock: Registry| is_same_api(&lock.facts, &registry.facts);
        if current.sha256.eq_ignore_ascii_case(&pin.sha256) || checkout.lock().is_ok_and(is_same) {
            return Ok(None);
        }
    }
    if pin.release().is_none() {
        let file = &registry.name;
        todos.insert(format!(
            "{PIN}: the release of {file} is not known; add its `tag` or `commit`"
        ));
    }
    Ok(Some(pin))
}

/// Refuses a `registry/cl.xml` that was left behind when someone else moved the pin.
pub fn check_not_stale(checkout: &Checkout, registry: &Registry, moved: &Pin) -> Result<()> {
    let (Some(current), Ok(lock)) = (Pin::read(checkout, PIN)?, checkout.lock()) else {
        return Ok(());
    };
    let fetched = Pin::read(checkout, FETCHED)?.filter(|it| it.sha256 == moved.sha256);
    let is_stale = match fetched.and_then(|fetched| fetched.over) {
        Some(over) => over != current.sha256,
        None if checkout.ever_had(PIN, &moved.sha256) => true,
        // Nothing tells when it came, but an update adds more than it drops.
        None => {
            let only_in = |a: &Facts, b: &Facts| {
                a.items
                    .keys()
                    .filter(|it| !b.items.contains_key(*it))
                    .count()
            };
            only_in(&lock.facts, &registry.facts) > only_in(&registry.facts, &lock.facts)
        }
    };
    let pinned = current.release().unwrap_or(&current.sha256);
    ensure!(
        !is_stale,
        "nothing was written, because {XML} is older than the pin, which is at {pinned}.\n\
         Delete the file or run `cargo xtask fetch`. To go back to it, pass `--xml {XML}`."
    );
    Ok(())
}
