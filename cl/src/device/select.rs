//! Choosing a device: by filter, by text, and automatically.

use std::fmt::Write;

use super::Device;
use crate::base::error::{Fault, Res, Result, fault};
use crate::device::Platform;
use crate::flags::DeviceType;
use crate::info::Uuid;
use crate::types::version::Version;

const VARIABLE: &str = "CL_DEVICE";

const NO_DRIVER: &str = if cfg!(target_os = "linux") {
    "no OpenCL device: install your GPU vendor's driver, or PoCL to run on the CPU \
     (Debian and Ubuntu: `apt install pocl-opencl-icd`)"
} else {
    "no OpenCL device: install your GPU vendor's driver, or a CPU runtime such as PoCL"
};

/// Every platform with its devices.
struct Survey {
    platforms: Vec<(Platform, Vec<Device>)>,
    /// Why a platform could not list its devices. One broken driver must not hide the others.
    trouble: Option<Fault>,
}

impl Survey {
    fn new() -> Res<Self> {
        let mut survey = Self {
            platforms: Vec::new(),
            trouble: None,
        };
        for platform in Platform::all()? {
            let devices = platform.devices().unwrap_or_else(|error| {
                survey.trouble = Some(Fault::from(error).about(&platform.support().subject));
                Vec::new()
            });
            survey.platforms.push((platform, devices));
        }
        Ok(survey)
    }

    fn devices(&self) -> impl Iterator<Item = &Device> {
        self.platforms.iter().flat_map(|(_, devices)| devices)
    }

    fn first(&self, filter: &DeviceFilter) -> Res<Option<&Device>> {
        for device in self.devices() {
            if filter.accepts(device)? {
                return Ok(Some(device));
            }
        }
        Ok(None)
    }

    fn select(&self, text: &str) -> Res<Option<&Device>> {
        let text = text.trim().to_lowercase();
        let kind = match text.as_str() {
            "gpu" => Some(DeviceType::GPU),
            "cpu" => Some(DeviceType::CPU),
            "accelerator" => Some(DeviceType::ACCELERATOR),
            _ => None,
        };
        if let Some(kind) = kind {
            return self.first(&DeviceFilter::new().device_type(kind));
        }
        // Longer numbers are model numbers, as in "4090".
        if let (Ok(index), ..=2) = (text.parse::<usize>(), text.len()) {
            return match &self.trouble {
                Some(trouble) => Err(trouble.clone()),
                None => Ok(self.devices().nth(index)),
            };
        }
        if let Some(device) = self.first(&DeviceFilter::new().name(&text))?
            && !text.contains(':')
        {
            return Ok(Some(device));
        }
        let (platform_text, device_text) = text.split_once(':').unwrap_or((&text, ""));
        for (index, (platform, devices)) in self.platforms.iter().enumerate() {
            let label = format!("{} {}", platform.name()?, platform.vendor()?);
            if picks(platform_text, index, &label) {
                let mut devices = devices.iter().enumerate();
                let found =
                    devices.find(|(i, device)| picks(device_text, *i, &device.facts().name));
                if let Some((_, device)) = found {
                    return Ok(Some(device));
                }
            }
        }
        // Some names hold a colon, as in "gfx90a:xnack-".
        match platform_text.parse::<usize>() {
            Ok(_) => Ok(None),
            Err(_) => self.first(&DeviceFilter::new().name(&text)),
        }
    }

    /// `found`, or an error that lists what there is.
    fn expect(&self, found: Option<&Device>, wanted: &str) -> Res<Device> {
        if let Some(device) = found {
            return Ok(device.clone());
        }
        if let Some(trouble) = &self.trouble {
            return Err(trouble.clone());
        }
        if self.devices().next().is_none() {
            return Err(fault!(NoDevice, "{NO_DRIVER}"));
        }
        let mut text = format!("no device matches {wanted}; the devices are:");
        let mut index = 0;
        for (p, (platform, devices)) in self.platforms.iter().enumerate() {
            for (d, device) in devices.iter().enumerate() {
                let kind = match device.device_type()? {
                    kind if kind.contains(DeviceType::GPU) => "gpu",
                    kind if kind.contains(DeviceType::CPU) => "cpu",
                    _ => "accelerator",
                };
                let (name, version) = (&device.facts().name, device.support().version);
                let on = platform.name()?;
                let _ = write!(
                    text,
                    "\n  {index} or {p}:{d}  {name} ({kind}, OpenCL {version}, {on})"
                );
                index += 1;
            }
        }
        Err(fault!(NoDevice, "{text}"))
    }
}

/// Whether lower-case `text` is this index, or part of this name.
fn picks(text: &str, index: usize, name: &str) -> bool {
    let text = text.trim();
    match (text.parse::<usize>(), text.len()) {
        (Ok(wanted), ..=2) => wanted == index,
        _ => name.to_lowercase().contains(text),
    }
}

impl Device {
    /// The device that the variable `CL_DEVICE` names, else a GPU, else any device.
    ///
    /// See [`Device::select`] for what the variable may hold.
    #[track_caller]
    pub fn auto() -> Result<Self> {
        let survey = Survey::new()?;
        let text = std::env::var_os(VARIABLE).unwrap_or_default();
        let text = text.to_string_lossy();
        let found = match text.trim() {
            "" => survey.select("gpu")?.or(survey.devices().next()),
            text => survey.select(text)?,
        };
        Ok(survey.expect(found, &format!("{VARIABLE}={text}"))?)
    }

    /// The first device that `text` describes, in any letter case. Good for a `--device` option.
    ///
    /// | Text | Means |
    /// |---|---|
    /// | `1` | that index of [`Device::all`] |
    /// | `0:1`, `nvidia:1` | platform and device, each by index or part of its name |
    /// | `gpu`, `cpu`, `accelerator` | a device of that type |
    /// | `rtx`, `4090`, `pocl` | part of a device's name, else of its platform's name or vendor |
    ///
    /// If nothing matches, the error lists the devices.
    #[track_caller]
    pub fn select(text: &str) -> Result<Self> {
        let survey = Survey::new()?;
        Ok(survey.expect(survey.select(text)?, &format!("`{text}`"))?)
    }
}

/// Conditions that a device has to meet, all of them.
///
/// ```
/// let devices = cl::DeviceFilter::new().extension("cl_khr_fp64").all()?;
/// assert!(devices.iter().all(|device| device.has_extension("cl_khr_fp64")));
/// # Ok::<(), cl::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct DeviceFilter {
    conditions: Vec<Condition>,
}

#[derive(Clone, Debug)]
enum Condition {
    Type(DeviceType),
    Name(String),
    Extension(String),
    Version(Version),
    Uuid(Uuid),
}

impl DeviceFilter {
    /// A filter that accepts every device.
    pub fn new() -> Self {
        Self::default()
    }

    fn and(mut self, condition: Condition) -> Self {
        self.conditions.push(condition);
        self
    }

    /// The device is of one of these types.
    pub fn device_type(self, types: DeviceType) -> Self {
        self.and(Condition::Type(types))
    }

    /// The device's name contains `part`, in any letter case.
    pub fn name(self, part: &str) -> Self {
        self.and(Condition::Name(part.to_lowercase()))
    }

    /// The device has this extension.
    pub fn extension(self, name: &str) -> Self {
        self.and(Condition::Extension(name.to_owned()))
    }

    /// The device and its platform have at least this version of OpenCL.
    pub fn min_version(self, version: Version) -> Self {
        self.and(Condition::Version(version))
    }

    /// The device has this UUID, as Vulkan and CUDA report it too.
    pub fn uuid(self, uuid: impl Into<Uuid>) -> Self {
        self.and(Condition::Uuid(uuid.into()))
    }

    /// Every device that matches.
    #[track_caller]
    pub fn all(&self) -> Result<Vec<Device>> {
        let mut matching = Vec::new();
        for device in Device::all()? {
            if self.accepts(&device)? {
                matching.push(device);
            }
        }
        Ok(matching)
    }

    /// The first device that matches. If none does, the error lists the devices.
    #[track_caller]
    pub fn first(&self) -> Result<Device> {
        let survey = Survey::new()?;
        let wanted = self.conditions.iter().map(|condition| match condition {
            Condition::Type(types) => format!("type {types:?}"),
            Condition::Name(part) => format!("name `{part}`"),
            Condition::Extension(name) => format!("extension {name}"),
            Condition::Version(version) => format!("OpenCL {version} or later"),
            Condition::Uuid(uuid) => format!("UUID {uuid}"),
        });
        Ok(survey.expect(
            survey.first(self)?,
            &wanted.collect::<Vec<_>>().join(" and "),
        )?)
    }

    fn accepts(&self, device: &Device) -> Res<bool> {
        let support = device.support();
        for condition in &self.conditions {
            let met = match condition {
                Condition::Type(types) => device.device_type()?.intersects(*types),
                Condition::Name(part) => device.facts().name.to_lowercase().contains(part),
                Condition::Extension(name) => support.has(name),
                Condition::Version(version) => support.version >= *version,
                Condition::Uuid(uuid) => {
                    let offered =
                        support.version >= Version::V3_1 || support.has("cl_khr_device_uuid");
                    match offered.then(|| device.uuid()) {
                        None => false,
                        // A device that advertises a UUID and has none must not hide the others.
                        Some(Err(error))
                            if error.code() == Some(crate::ErrorCode::INVALID_VALUE) =>
                        {
                            false
                        }
                        Some(answer) => answer? == *uuid,
                    }
                }
            };
            if !met {
                return Ok(false);
            }
        }
        Ok(true)
    }
}
