//! Rules of the specification that the installed drivers let pass, so the calls themselves are checked.

use std::ptr::{null, null_mut};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::mpsc;
use std::time::Duration;

use cl::enums::{ChannelOrder, ChannelType, ExecutionStatus};
use cl::sys::*;
use cl::{
    Buffer, ErrorKind, Event, Grid, Image, ImageFormat, Indirect, Program, Queue, Svm, SvmKind,
};
use cl_shim::{Quirks, Rule};
use cl_tests::require;

use crate::cost::SKEWED;
use crate::{calls, has_threads, on_shim};

const ADD: &str = "kernel void add(global int *x) { x[get_global_id(0)] += 1; }";
const RGBA: ImageFormat = ImageFormat::new(ChannelOrder::RGBA, ChannelType::UNORM_INT8);

fn under(rule: Rule) -> Quirks {
    Quirks {
        rule: Some(rule),
        ..Quirks::NONE
    }
}

#[test]
fn indirect_svm_of_another_context_never_reaches_the_driver() {
    on_shim(Quirks::NONE, || {
        let (queue, other) = (cl_tests::queue(), cl_tests::queue());
        let context = queue.context().unwrap();
        require!(SvmKind::Coarse.is_supported(&context), "no SVM");
        let program = Program::from_source(&context, ADD).unwrap();
        let mut own = Buffer::<i32>::zeros(&queue, 4).unwrap();
        let foreign = Svm::<i32>::zeros(&other, SvmKind::Coarse, 4).unwrap();
        let add = program.kernel("add").unwrap();
        let outcome = add.suggest_local_size(&queue, 4, (&mut own, Indirect(&foreign)));
        assert_eq!(calls("clSetKernelExecInfo"), 0);
        let error = outcome.unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Argument);
        assert!(error.message().contains("another context"), "{error}");
    });
}

#[test]
fn a_command_is_waited_for_once_before_it_counts_as_complete() {
    on_shim(Quirks::NONE, || {
        let queue = cl_tests::queue();
        let buffer = Buffer::from_slice(&queue, &[7u8; 4]).unwrap();
        let waits = || calls("clWaitForEvents");

        let (before, (sender, receiver)) = (waits(), mpsc::channel());
        let transfer = buffer.read_async(&queue, vec![0; 4]).unwrap();
        let report = move |_| sender.send(waits()).unwrap();
        transfer.event().on_complete(report);
        assert_eq!(receiver.recv().unwrap(), before + 1);

        let marker = queue.marker().unwrap();
        while marker.status().unwrap() != ExecutionStatus::COMPLETE {}
        assert_eq!(waits(), before + 2);
        marker.status().unwrap();
        marker.wait().unwrap();
        assert_eq!(waits(), before + 2);
    });
}

#[test]
fn the_queue_of_an_event_from_other_code_is_flushed_for_those_that_wait() {
    let lazy = Quirks {
        lazy: true,
        ..Quirks::NONE
    };
    on_shim(lazy, || {
        require!(
            has_threads(),
            "a driver that runs commands on its own threads"
        );
        let theirs = cl_tests::queue();
        let ours = Queue::new(&theirs.context().unwrap()).unwrap();
        // After this the scheduler knows of nothing to flush there.
        ours.after([&theirs.marker().unwrap()]).finish().unwrap();
        let (api, mut raw) = (load().unwrap(), null_mut());
        // SAFETY: the queue is live, and the marker gives us a reference to its event.
        let event = unsafe {
            let status = api.clEnqueueMarkerWithWaitList(theirs.as_raw(), 0, null(), &mut raw);
            assert_eq!(status, Ok(CL_SUCCESS));
            Event::from_raw(raw).unwrap()
        };
        let (sender, receiver) = mpsc::channel();
        let follower = ours.after([&event]).marker().unwrap();
        follower.on_complete(move |result| drop(sender.send(result)));
        let outcome = receiver.recv_timeout(Duration::from_secs(10));
        theirs.finish().unwrap();
        outcome.unwrap().unwrap();
    });
}

#[test]
fn a_mapping_of_svm_is_never_an_end_of_a_copy_of_svm() {
    static MAPPED: AtomicU64 = AtomicU64::new(0);
    let rule: Rule =
        |_, arg| match [arg("src_ptr"), arg("dst_ptr")].contains(&Some(MAPPED.load(Relaxed))) {
            true => Err("the SVM is mapped, or of another context".into()),
            false => Ok(()),
        };
    on_shim(under(rule), || {
        let queue = cl_tests::queue();
        require!(
            SvmKind::Coarse.is_supported(&queue.context().unwrap()),
            "no SVM"
        );
        for owner in [queue.clone(), cl_tests::queue()] {
            let mut a = Svm::from_slice(&queue, SvmKind::Coarse, &[1, 2]).unwrap();
            let mut b = Svm::from_slice(&owner, SvmKind::Coarse, &[3, 4, 5]).unwrap();
            let mut mapping = b.map_mut(&owner).unwrap();
            MAPPED.store(mapping[1..].as_ptr().addr() as u64, Relaxed);
            a.read(&queue, &mut mapping[1..]).unwrap();
            mapping[2] = 9;
            a.write(&queue, &mapping[1..]).unwrap();
            MAPPED.store(0, Relaxed);
            drop(mapping);
            assert_eq!(a.to_vec(&queue).unwrap(), [1, 9]);
            assert_eq!(b.to_vec(&owner).unwrap(), [3, 1, 9]);
        }
    });
}

/// An image from other code may have mipmaps, which none of the installed drivers can make.
#[test]
fn an_origin_in_an_image_has_a_mip_level_of_0() {
    let rule: Rule = |name, arg| {
        let origins = ["origin", "src_origin", "dst_origin"]
            .into_iter()
            .filter_map(arg);
        // SAFETY: the crate gives every command on an image four numbers.
        let level = |origin: u64| unsafe { (origin as *const usize).add(3).read() };
        match name.contains("Image") && origins.map(level).any(|level| level != 0) {
            true => Err("there is no such mip level".into()),
            false => Ok(()),
        }
    };
    on_shim(under(rule), || {
        let queue = cl_tests::queue();
        let [mut a, mut b] =
            [1u32, 2].map(|pixel| Image::filled(&queue, RGBA, [2, 2, 2], pixel).unwrap());
        a.copy_rect_from(&queue, 1, [1, 1, 1], &b, 0).unwrap();
        assert_eq!(a.to_vec(&queue).unwrap()[6..], [1, 2]);
        b.map(&queue).unwrap().unmap().unwrap();
    });
}

#[test]
fn pixels_reach_the_driver_aligned_as_whole_pixels() {
    let rule: Rule = |name, arg| match arg("ptr") {
        Some(host) if name.contains("Image") && host % 4 != 0 => {
            Err("the pixels are misaligned".into())
        }
        _ => Ok(()),
    };
    let odd = |pixels: &[u8]| {
        SKEWED.set(true);
        let pixels: Vec<[u8; 4]> = pixels.iter().map(|value| [*value; 4]).collect();
        SKEWED.set(false);
        assert_eq!(pixels.as_ptr().addr() % 2, 1);
        pixels
    };
    on_shim(under(rule), || {
        let queue = cl_tests::queue();
        let pixels = odd(&[1, 2, 3, 4, 5, 6, 7, 8]);
        let mut image = Image::from_slice(&queue, RGBA, [2, 2, 2], &pixels).unwrap();
        let transfer = image.read_async(&queue, odd(&[0; 8])).unwrap();
        assert_eq!(transfer.wait().unwrap(), pixels);

        let (mut host, grid) = (odd(&[0; 12]), Grid::new([2, 3, 2]).at([1, 1, 0]));
        image
            .read_rect(&queue, [1, 2, 2], 0, &mut host, grid)
            .unwrap();
        assert_eq!(host, odd(&[0, 0, 0, 1, 0, 3, 0, 0, 0, 5, 0, 7]));
        image.write_rect(&queue, [1, 2, 2], 1, &host, grid).unwrap();
        assert_eq!(
            image.to_vec(&queue).unwrap(),
            odd(&[1, 1, 3, 3, 5, 5, 7, 7])
        );

        drop(image.write_async(&queue, odd(&[9; 8])).unwrap());
        assert_eq!(image.to_vec(&queue).unwrap(), odd(&[9; 8]));
    });
}
