//! The generated tables, seen through the public functions.

use crate::info::*;
use crate::*;

#[test]
fn an_error_is_explained_for_the_command_that_returned_it() {
    let code = ErrorCode::INVALID_VALUE;
    let [kernel, argument] =
        ["clCreateKernel", "clSetKernelArg"].map(|name| code.explanation_for(name));
    assert!(kernel != argument && kernel != code.explanation());
    assert!(code.explanation().is_some());
    assert_eq!(code.explanation_for("clUnheardOf"), code.explanation());
}

#[test]
fn an_unknown_error_keeps_its_number() {
    let code = ErrorCode(-9999);
    assert_eq!(
        (code.name(), code.explanation_for("clFinish")),
        (None, None)
    );
    assert_eq!(format!("{code:?}"), "-9999");
}

#[test]
fn each_query_has_the_row_of_its_own_constant() {
    let query = DeviceInfo::UuidKhr;
    assert_eq!(
        (query.name(), query.raw()),
        ("CL_DEVICE_UUID_KHR", CL_DEVICE_UUID_KHR)
    );
    assert_eq!(
        (query.since(), query.extensions()),
        (None, &["cl_khr_device_uuid"][..])
    );
    assert_eq!(
        (DeviceInfo::Uuid.since(), query.result_type()),
        (Some((3, 1)), Some("cl_uchar[16]"))
    );
    assert_eq!(DeviceInfo::DriverVersion.raw(), CL_DRIVER_VERSION);
    assert_eq!(<ProfilingInfo as Query>::COMMAND, "clGetEventProfilingInfo");
    assert!(DeviceInfo::ALL.is_sorted_by_key(|query| query.raw()));
}

#[test]
fn a_property_that_the_registry_lists_as_a_query_is_not_one() {
    assert!(
        SamplerInfo::ALL
            .iter()
            .all(|query| query.raw() != CL_SAMPLER_LOD_MIN)
    );
}

#[test]
fn version_macros_pack_and_unpack() {
    const VERSION: cl_version = CL_MAKE_VERSION(3, 1, 4097);
    let parts = (
        CL_VERSION_MAJOR(VERSION),
        CL_VERSION_MINOR(VERSION),
        CL_VERSION_PATCH(VERSION),
    );
    assert_eq!((VERSION, parts), (0x00C0_1001, (3, 1, 1)));
}

#[test]
fn only_known_extensions_have_a_revision() {
    assert_eq!(extension_revision("cl_khr_fp16"), Some((1, 0, 0)));
    assert_eq!(extension_revision("cl_khr_fp"), None);
}
