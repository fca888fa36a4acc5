//! The readers, against answers that no driver at hand gives.

use std::cell::{Cell, RefCell};

use cl_sys::info::DeviceInfo as Q;
use cl_sys::{ErrorCode, cl_uint};

use super::element::IntoValue;
use super::question::Question;
use super::source::{Answer, Source};
use super::{get, read};
use crate::base::error::{ErrorKind, Fault, Res, Result};
use crate::device::Support;
use crate::enums::ChannelOrder;
use crate::flags::{DeviceType, KernelArgTypeQualifier, MemFlags};
use crate::info::{NameVersion, QueueFamilyPropertiesIntel};
use crate::types::version::Version;

/// An OpenCL 1.2 device that has one answer for every query, or refuses them all.
struct Fake {
    answer: RefCell<Option<Vec<u8>>>,
    claimed_size: Option<usize>,
    /// What the answer gains after the first call.
    growth: &'static [u8],
    calls: Cell<usize>,
    support: Support,
}

fn answering(bytes: &[u8]) -> Fake {
    let support = Support {
        subject: "device `X`".into(),
        version: Version::V1_2,
        extensions: Vec::new(),
    };
    Fake {
        answer: Some(bytes.to_vec()).into(),
        claimed_size: None,
        growth: &[],
        calls: 0.into(),
        support,
    }
}

impl Source<Q> for Fake {
    type Extra<'a> = ();

    unsafe fn fetch(
        &self,
        (): (),
        _: cl_uint,
        Answer {
            size,
            value,
            size_ret,
        }: Answer,
    ) -> Res<()> {
        let mut bytes = self.answer.borrow_mut();
        let earlier = self.calls.replace(self.calls.get() + 1);
        bytes
            .iter_mut()
            .filter(|_| earlier == 1)
            .for_each(|bytes| bytes.extend(self.growth));
        let Some(bytes) = bytes
            .as_ref()
            .filter(|bytes| value.is_null() || bytes.len() <= size)
        else {
            return Err(Fault::driver("clGetDeviceInfo", ErrorCode::INVALID_VALUE));
        };
        // SAFETY: the caller vouches for both pointers, and the answer fits.
        unsafe {
            size_ret.write(self.claimed_size.unwrap_or(bytes.len()));
            if !value.is_null() {
                value.cast::<u8>().copy_from(bytes.as_ptr(), bytes.len());
            }
        }
        Ok(())
    }

    fn support(&self) -> &Support {
        &self.support
    }
}

impl Fake {
    fn read<T>(&self, query: Q, reader: fn(&dyn Question) -> Res<T>) -> Result<T> {
        get(self, (), query, reader)
    }
}

#[track_caller]
fn assert_fails<T: std::fmt::Debug>(result: Result<T>, kind: ErrorKind, message: &str) {
    let error = result.unwrap_err();
    assert_eq!((error.kind(), error.message()), (kind, message));
}

#[test]
fn a_number_takes_one_call_and_a_short_one_is_widened() {
    let device = answering(&(-2i32).to_ne_bytes());
    assert_eq!(
        device.read(Q::GlobalMemSize, read::one::<u64>).unwrap(),
        0xFFFF_FFFE
    );
    assert_eq!(device.read(Q::GlobalMemSize, read::one::<i64>).unwrap(), -2);
    assert_eq!(device.read(Q::VendorId, read::one::<i32>).unwrap(), -2);
    assert_eq!(device.calls.get(), 3);
}

#[test]
fn an_answer_of_the_wrong_size_is_an_error_that_gives_both() {
    for (size, what) in [
        (14, "14 bytes where 4 belong"),
        (3, "3 bytes where 4 belong"),
        (0, "nothing"),
    ] {
        let result = answering(&vec![1; size]).read(Q::VendorId, read::one::<u32>);
        assert_fails(
            result,
            ErrorKind::Driver,
            &format!("CL_DEVICE_VENDOR_ID: the driver answered with {what}"),
        );
    }
    let result = answering(&[1; 10]).read(Q::MaxWorkItemSizes, read::list::<u32>);
    assert_fails(
        result,
        ErrorKind::Driver,
        "CL_DEVICE_MAX_WORK_ITEM_SIZES: the driver answered with 10 bytes for items of 4",
    );
}

#[test]
fn an_absurd_size_is_not_allocated() {
    let device = Fake {
        claimed_size: Some(usize::MAX),
        ..answering(b"x")
    };
    assert_eq!(
        device.read(Q::Name, read::text).unwrap_err().kind(),
        ErrorKind::Driver
    );
    assert_eq!(
        device
            .read(Q::VendorId, read::one::<u32>)
            .unwrap_err()
            .kind(),
        ErrorKind::Driver
    );
}

#[test]
fn an_answer_that_grows_between_the_calls_is_read_whole() {
    let device = Fake {
        growth: b"\0two\n\0",
        ..answering(b"one\n")
    };
    assert_eq!(device.read(Q::Name, read::log).unwrap(), "one\ntwo");
}

#[test]
fn text_loses_its_padding_and_what_follows_its_end() {
    let text = |bytes: &[u8]| answering(bytes).read(Q::Name, read::text).unwrap();
    assert_eq!(text(b"  Fast GPU \0\0left over\0"), "Fast GPU");
    assert_eq!(
        [text(b""), text(b"unended"), text(b"caf\xE9\0")],
        ["", "unended", "caf\u{FFFD}"]
    );
    assert_eq!(
        answering(b" a  b \0c")
            .read(Q::Extensions, read::words)
            .unwrap(),
        ["a", "b"]
    );
    assert_eq!(
        answering(b"a; b;\0")
            .read(Q::BuiltInKernels, read::names)
            .unwrap(),
        ["a", "b"]
    );
    assert_eq!(
        answering(b" a\n\0").read(Q::Name, read::verbatim).unwrap(),
        " a\n"
    );
}

#[test]
fn a_version_in_free_form_is_quoted_in_the_error() {
    let message =
        "CL_DEVICE_VERSION: the driver answered \"Acme 9\", which names no OpenCL version";
    assert_fails(
        answering(b"Acme 9\0").read(Q::Version, read::version),
        ErrorKind::Driver,
        message,
    );
}

#[test]
fn a_refusal_is_explained_by_the_version_or_extension_that_is_missing() {
    let device = Fake {
        answer: None.into(),
        ..answering(&[])
    };
    let ask = |query| device.read(query, read::one::<u32>);
    let too_new = "CL_DEVICE_MAX_PIPE_ARGS needs OpenCL 2.0, but device `X` has OpenCL 1.2";
    assert_fails(ask(Q::MaxPipeArgs), ErrorKind::Unsupported, too_new);
    let absent =
        "CL_DEVICE_WARP_SIZE_NV needs cl_nv_device_attribute_query, which device `X` does not have";
    assert_fails(ask(Q::WarpSizeNv), ErrorKind::Unsupported, absent);
    let refused = "CL_DEVICE_VENDOR_ID was refused, although device `X` should have it";
    assert_fails(ask(Q::VendorId), ErrorKind::Driver, refused);
}

#[test]
fn pointers_are_followed_only_for_a_query_that_is_offered() {
    let pointers = [c"SPV_one".as_ptr().expose_provenance(), 0];
    let mut device = answering(&pointers.map(usize::to_ne_bytes).concat());
    let unoffered = device.read(Q::SpirvExtensions, read::strings).unwrap_err();
    let handle = device
        .read(Q::ParentDeviceExt, read::optional::<crate::Device>)
        .unwrap_err();
    assert_eq!(
        [unoffered.kind(), handle.kind()],
        [ErrorKind::Unsupported; 2]
    );
    assert_eq!(device.calls.get(), 0);
    // The extension brings the same query under another name.
    device
        .support
        .extensions
        .push("cl_khr_spirv_queries".into());
    assert_eq!(
        device.read(Q::SpirvExtensions, read::strings).unwrap(),
        ["SPV_one"]
    );
}

#[test]
fn a_null_handle_is_none_where_it_may_be_and_an_error_elsewhere() {
    let device = answering(&0usize.to_ne_bytes());
    assert_eq!(
        device
            .read(Q::ParentDevice, read::optional::<crate::Device>)
            .unwrap(),
        None
    );
    let message = "CL_DEVICE_PLATFORM: the driver answered with a null handle";
    assert_fails(
        device.read(Q::Platform, read::one::<crate::Platform>),
        ErrorKind::Driver,
        message,
    );
}

#[test]
fn structs_are_read_field_by_field_even_with_a_name_that_fills_its_array() {
    let named = [
        &cl_sys::CL_MAKE_VERSION(1, 2, 3).to_ne_bytes()[..],
        &[b'x'; 64],
    ]
    .concat();
    let list = answering(&named.repeat(2)).read(Q::IlsWithVersion, read::list::<NameVersion>);
    assert_eq!(
        list.unwrap()[1].to_string(),
        format!("{} 1.2.3", "x".repeat(64))
    );

    let mut family = [
        &2u64.to_ne_bytes()[..],
        &0u64.to_ne_bytes(),
        &7u32.to_ne_bytes(),
        b"copy",
    ]
    .concat();
    family.resize(size_of::<cl_sys::cl_queue_family_properties_intel>(), 0);
    let list = answering(&family).read(
        Q::QueueFamilyPropertiesIntel,
        read::list::<QueueFamilyPropertiesIntel>,
    );
    let expected = "{properties: CL_QUEUE_PROFILING_ENABLE, capabilities: CL_QUEUE_DEFAULT_CAPABILITIES_INTEL, count: 7, name: copy}";
    assert_eq!(list.unwrap().into_value().to_string(), expected);
}

#[test]
fn flags_and_enums_print_their_c_names_and_keep_unknown_values() {
    let odd = MemFlags::READ_ONLY | MemFlags::from_bits_retain(1 << 62);
    assert_eq!(odd.to_string(), "CL_MEM_READ_ONLY | 0x4000000000000000");
    assert_eq!(
        (DeviceType::CPU | DeviceType::GPU).to_string(),
        "CL_DEVICE_TYPE_CPU | CL_DEVICE_TYPE_GPU"
    );
    assert_eq!(DeviceType::ALL.to_string(), "CL_DEVICE_TYPE_ALL");
    assert_eq!(
        KernelArgTypeQualifier::empty().to_string(),
        "CL_KERNEL_ARG_TYPE_NONE"
    );
    assert_eq!(MemFlags::empty().to_string(), "0");
    assert_eq!(
        format!("{:?} {}", ChannelOrder::RGBA, ChannelOrder::from_raw(7)),
        "CL_RGBA 7"
    );
}
