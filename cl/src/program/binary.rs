//! Programs that need no compiler: binaries going out and coming back, and built-in kernels.

use std::fmt;
use std::ptr::null_mut;

use cl_sys::*;

use super::log::BuildLog;
use super::notes::Notes;
use super::options::Options;
use super::record::{Reader, Writer};
use super::{Inner, Program, Stage, driver};
use crate::base::error::{Res, Result, fault};
use crate::device::Device;
use crate::device::query::element::IntoValue;
use crate::ffi::{Owned, call, create};
use crate::info::Value;
use crate::runtime::Context;
use crate::types::version::Version;

/// A program as one device's driver stores it. Only that version of that driver can load it.
///
/// One from [`Program::binaries`] also has what the driver's bytes leave out: the build's options, and what
/// arguments are checked against. [`serialize`](Self::serialize) keeps that. It has no source text.
#[derive(Clone, Eq)]
pub struct ProgramBinary {
    device: Device,
    bytes: Vec<u8>,
    /// Encoded [`Notes`], or nothing.
    notes: Vec<u8>,
}

/// Starts a serialized binary, and changes with its layout or that of the notes.
const FORMAT: &[u8] = b"cl program binary 1\n";

impl ProgramBinary {
    /// Pairs a driver's own [bytes](Self::bytes) with the device to load them on.
    ///
    /// They are loaded with default options, and launches get only the checks that the driver's signatures allow.
    pub fn new(device: &Device, bytes: impl Into<Vec<u8>>) -> Self {
        Self {
            device: device.clone(),
            bytes: bytes.into(),
            notes: Vec::new(),
        }
    }

    /// All of it but the device, with a checksum, to save for [`deserialize`](Self::deserialize).
    pub fn serialize(&self) -> Vec<u8> {
        let mut writer = Writer(FORMAT.to_vec());
        writer.field(&self.bytes);
        writer.field(&self.notes);
        writer.sealed()
    }

    /// Pairs what [`serialize`](Self::serialize) gave with the device to load it on. Refuses damaged bytes.
    #[track_caller]
    pub fn deserialize(device: &Device, saved: impl AsRef<[u8]>) -> Result<Self> {
        let read = |mut reader: Reader<'_>| {
            Some(Self {
                device: device.clone(),
                bytes: reader.field()?.to_vec(),
                notes: reader.field()?.to_vec(),
            })
        };
        let problem = match saved.as_ref().starts_with(FORMAT) {
            true => "this serialized program binary is cut short or damaged",
            false => {
                "these bytes are not from `ProgramBinary::serialize`; a driver's own go to `ProgramBinary::new`"
            }
        };
        Ok((Reader::unseal(saved.as_ref(), FORMAT).and_then(read))
            .ok_or_else(|| fault!(InvalidInput, "{problem}"))?)
    }

    /// The device that the binary is for.
    pub fn device(&self) -> &Device {
        &self.device
    }

    /// The driver's own bytes.
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }
}

impl PartialEq for ProgramBinary {
    fn eq(&self, other: &Self) -> bool {
        (&self.device, &self.bytes) == (&other.device, &other.bytes)
    }
}

impl IntoValue for ProgramBinary {
    fn into_value(self) -> Value {
        Value::Bytes(self.bytes)
    }
}

impl fmt::Debug for ProgramBinary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (device, len) = (&self.device.facts().name, self.bytes.len());
        f.debug_struct("ProgramBinary")
            .field("device", device)
            .field("len", &len)
            .finish()
    }
}

impl Program {
    /// The binary for each device that the program was built for, in the context's order.
    ///
    /// Each struct among the kernels' parameters, and each typedef that one points to, can cost a build, to find out its size.
    #[doc(alias = "CL_PROGRAM_BINARIES")]
    #[track_caller]
    pub fn binaries(&self) -> Result<Vec<ProgramBinary>> {
        let (mut binaries, notes) = (self.read_binaries()?, Notes::write(self)?);
        (binaries.iter_mut()).for_each(|binary| binary.notes.clone_from(&notes));
        Ok(binaries)
    }

    /// Loads executables, objects or libraries from [`binaries`](Self::binaries), one per device.
    ///
    /// To save build time, [`ProgramCache`](crate::ProgramCache) is safe and keeps more.
    ///
    /// # Safety
    /// Each binary is whole and unchanged, and comes from the same driver version and kind of
    /// device. Drivers crash on others, and run the code that they hold.
    #[doc(alias = "clCreateProgramWithBinary")]
    #[track_caller]
    pub unsafe fn from_binaries(context: &Context, binaries: &[ProgramBinary]) -> Result<Self> {
        let devices: Vec<Device> = binaries
            .iter()
            .map(|binary| binary.device.clone())
            .collect();
        let targets = driver::targets(context, &devices)?;
        if targets.len() != binaries.len() {
            let message = "a program needs one binary for each of its devices, and at least one";
            return Err(fault!(InvalidInput, "{message}").into());
        }
        let ordered = targets
            .iter()
            .flat_map(|d| binaries.iter().find(|b| b.device == *d));
        let bytes: Vec<&[u8]> = ordered.map(ProgramBinary::bytes).collect();
        // Binaries of different programs have no notes in common.
        let notes = Notes::read(&binaries[0].notes).filter(|_| {
            binaries
                .iter()
                .all(|other| other.notes == binaries[0].notes)
        });
        let mut options = Options::default().render(&targets);
        if let Some(notes) = &notes {
            options.retain(|option| !notes.options.contains(option));
            options.push(notes.options.clone());
        }
        // SAFETY: the caller vouches for the binaries.
        let mut inner = unsafe { load(context, &targets, &bytes, options.join(" ").trim())? };
        if let Some(notes) = notes {
            inner.had_exact_signs = notes.has_exact_signs;
            (inner.signatures, inner.learned) = (notes.signatures.into(), notes.learned.into());
        }
        Ok(inner.publish())
    }

    /// The built-in kernels `names`, on those devices of `context` that have them all.
    ///
    /// [`Device::built_in_kernels`] lists them. Needs OpenCL 1.2.
    #[doc(alias = "clCreateProgramWithBuiltInKernels")]
    #[track_caller]
    pub fn from_built_in_kernels(
        context: &Context,
        names: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> Result<Self> {
        let names: Vec<String> = names
            .into_iter()
            .map(|name| name.as_ref().to_owned())
            .collect();
        Ok(built_in(context, &names)?.publish())
    }

    pub(super) fn read_binaries(&self) -> Res<Vec<ProgramBinary>> {
        let sizes = self.binary_sizes()?;
        let mut blobs = sizes
            .iter()
            .map(|&size| driver::zeroed(size))
            .collect::<Res<Vec<_>>>()?;
        // Rusticl refuses a null entry, so a device with no binary gets an address too. A driver that gave fewer
        // sizes than it has devices is told to skip the rest.
        let mut pointers: Vec<*mut u8> = blobs.iter_mut().map(Vec::as_mut_ptr).collect();
        pointers.resize(pointers.len().max(self.owner().members().len()), null_mut());
        let (size, value) = (size_of_val(&pointers[..]), pointers.as_mut_ptr().cast());
        // SAFETY: each pointer is null or has the room that the driver asked for, and a program
        // does not change between the two queries.
        unsafe {
            call!(clGetProgramInfo(
                self.as_raw(),
                CL_PROGRAM_BINARIES,
                size,
                value,
                null_mut()
            ))?;
        }
        // PoCL answers only for the devices that it built for, and once for sub-devices of one.
        let mut roots: Vec<Device> = Vec::new();
        for device in self.targets().iter().map(root) {
            if !roots.contains(device) {
                roots.push(device.clone());
            }
        }
        let lists = [self.devices()?, self.targets().to_vec(), roots];
        let owners = lists.iter().find(|list| list.len() == blobs.len());
        let binary = |device: &Device| {
            let index = owners.and_then(|owners| {
                let position = |device| owners.iter().position(|owner| owner == device);
                position(device).or_else(|| position(root(device)))
            });
            let blob = index
                .map(|index| &blobs[index])
                .filter(|blob| !blob.is_empty());
            let name = &device.facts().name;
            let blob =
                blob.ok_or_else(|| fault!(Driver, "the driver has no binary for `{name}`"))?;
            Ok(ProgramBinary::new(device, blob.as_slice()))
        };
        self.targets().iter().map(binary).collect()
    }
}

fn root(device: &Device) -> &Device {
    device.parent().map_or(device, root)
}

/// Loads `binaries`, one for each of `targets`, and makes an executable ready to run.
///
/// # Safety
/// As for [`Program::from_binaries`].
pub(super) unsafe fn load(
    context: &Context,
    targets: &[Device],
    binaries: &[&[u8]],
    options: &str,
) -> Res<Inner> {
    if binaries.len() != targets.len() || binaries.iter().any(|binary| binary.is_empty()) {
        return Err(fault!(InvalidInput, "a program binary is empty"));
    }
    let devices = driver::handles(targets);
    let lengths: Vec<usize> = binaries.iter().map(|binary| binary.len()).collect();
    let mut starts: Vec<*const u8> = binaries.iter().map(|binary| binary.as_ptr()).collect();
    let mut statuses = vec![CL_SUCCESS; devices.len()];
    // SAFETY: the handles are live, all four arrays are of one length, and the caller vouches for
    // the binaries.
    let created = unsafe {
        create!(clCreateProgramWithBinary(
            context.as_raw(),
            devices.len() as cl_uint,
            devices.as_ptr(),
            lengths.as_ptr(),
            starts.as_mut_ptr(),
            statuses.as_mut_ptr(),
        ))
    };
    let raw = created.map_err(
        |fault| match statuses.iter().position(|&s| s != CL_SUCCESS) {
            Some(index) => fault.about(format_args!("device `{}`", targets[index].facts().name)),
            None => fault,
        },
    )?;
    let stage = driver::stage(&raw, &targets[0])?;
    let log = match stage {
        Stage::Executable => driver::translate(&raw, targets, stage, options, &Default::default())?,
        _ => BuildLog::default(),
    };
    Ok(Inner {
        log,
        options: options.into(),
        ..Inner::new(raw, context, targets, stage)
    })
}

fn built_in(context: &Context, names: &[String]) -> Res<Inner> {
    context
        .support()
        .require("clCreateProgramWithBuiltInKernels", Version::V1_2)?;
    if names.is_empty() {
        return Err(fault!(InvalidInput, "no built-in kernel was named"));
    }
    let (mut targets, mut offers) = (Vec::new(), Vec::new());
    for device in context.members() {
        let offered = device.built_in_kernels()?;
        // Intel's driver accepts any name here, and fails later.
        if names.iter().all(|name| offered.contains(name)) {
            targets.push(device.clone());
        }
        let list = if offered.is_empty() {
            "none".to_owned()
        } else {
            offered.join(", ")
        };
        offers.push(format!("`{}` has {list}", device.facts().name));
    }
    if targets.is_empty() {
        let (names, offers) = (names.join(", "), offers.join("; "));
        return Err(fault!(
            NoKernel,
            "no device has the built-in kernels {names}; {offers}"
        ));
    }
    let (devices, list) = (
        driver::handles(&targets),
        driver::c_string(&names.join(";"))?,
    );
    let (count, devices) = (devices.len() as cl_uint, devices.as_ptr());
    // SAFETY: the handles are live and have the call, and the names are terminated.
    let raw: Owned<cl_program> = unsafe {
        create!(clCreateProgramWithBuiltInKernels(
            context.as_raw(),
            count,
            devices,
            list.as_ptr()
        ))?
    };
    if context.quirks().built_in_kernels_need_a_build {
        driver::translate(&raw, &targets, Stage::Executable, "", &Default::default())
            .map_err(|fault| fault.about("the driver could not prepare its built-in kernels"))?;
    }
    Ok(Inner::new(raw, context, &targets, Stage::Executable))
}
