//! Shared virtual memory.

use cl::{Buffer, ErrorKind, Indirect, Program, Svm, SvmKind, UserEvent};
use cl_tests::require;

use crate::buffers::add_kernel;

/// Walks a list whose nodes are `[next, value]` and alternate between two allocations.
fn walk_a_linked_list(kind: SvmKind) {
    let queue = cl_tests::queue();
    let context = queue.context().unwrap();
    if !kind.is_supported(&context) {
        assert_eq!(
            Svm::<u8>::zeros(&queue, kind, 1).unwrap_err().kind(),
            ErrorKind::Unsupported
        );
    }
    require!(kind.is_supported(&context), "no {kind:?} SVM");
    let source = "typedef struct Node { global struct Node *next; size_t value; } Node;
        kernel void walk(global Node *node, global ulong *digits) {
            for (; node; node = node->next) { *digits = *digits * 10 + node->value; node->value = 0; }
        }";
    let walk = Program::from_source(&context, source)
        .unwrap()
        .kernel("walk")
        .unwrap();
    let [mut a, mut b] = [(); 2].map(|()| Svm::<[usize; 2]>::zeros(&queue, kind, 2).unwrap());
    let (a1, b0, b1) = (
        a.address_of(1).unwrap(),
        b.address_of(0).unwrap(),
        b.address_of(1).unwrap(),
    );
    a.map_mut(&queue)
        .unwrap()
        .copy_from_slice(&[[b1, 1], [b0, 3]]);
    b.write(&queue, &[[0, 4], [a1, 2]]).unwrap();
    let mut digits = Buffer::<u64>::zeros(&queue, 1).unwrap();
    launch!(walk, &queue, 1, (&mut a, &mut digits, Indirect(&mut b))).unwrap();
    assert_eq!(*b.map(&queue).unwrap(), [[0, 0], [a1, 0]]);
    assert_eq!(digits.to_vec(&queue).unwrap(), [1234]);
    assert_eq!(
        (a.index_of(a1), a.index_of(a1 + 1), a.index_of(b0)),
        (Some(1), None, None)
    );

    // The next launch must not be left with the pointer to `b`.
    drop(b);
    a.write(&queue, &[[0, 5], [0, 0]]).unwrap();
    launch!(walk, &queue, 1, (&mut a, &mut digits)).unwrap();
    assert_eq!(digits.to_vec(&queue).unwrap(), [12345]);
}

#[test]
fn a_list_in_coarse_svm_is_walked_on_the_device() {
    walk_a_linked_list(SvmKind::Coarse);
}

#[test]
fn a_list_in_fine_svm_is_walked_on_the_device() {
    walk_a_linked_list(SvmKind::Fine);
}

#[test]
fn a_list_in_fine_svm_with_atomics_is_walked_on_the_device() {
    walk_a_linked_list(SvmKind::FineAtomics);
}

#[test]
fn a_list_in_system_memory_is_walked_on_the_device() {
    walk_a_linked_list(SvmKind::System);
}

#[test]
fn svm_takes_odd_fills_and_views_at_any_offset() {
    let queue = cl_tests::queue();
    require!(
        SvmKind::Coarse.is_supported(&queue.context().unwrap()),
        "no SVM"
    );
    let mut svm = Svm::<[i32; 3]>::zeros(&queue, SvmKind::Coarse, 20_000).unwrap();
    svm.fill(&queue, [1, 2, 3]).unwrap();
    launch!(
        add_kernel(&queue),
        &queue,
        3,
        (&mut svm.slice_mut(19_999..).unwrap(), 10)
    )
    .unwrap();
    assert_eq!(
        svm.slice(19_998..).unwrap().to_vec(&queue).unwrap(),
        [[1, 2, 3], [11, 12, 13]]
    );
    let buffer = Buffer::zeros(&queue, 20_000).unwrap();
    assert_eq!(
        svm.copy_from(&queue, &buffer).unwrap_err().kind(),
        ErrorKind::Unsupported
    );
}

#[test]
fn dropped_svm_outlives_its_commands() {
    let queue = cl_tests::queue();
    let context = queue.context().unwrap();
    require!(SvmKind::Coarse.is_supported(&context), "no SVM");
    // Large enough to go back to the system when freed, so that a late use would crash.
    let mut target = Svm::<u32>::zeros(&queue, SvmKind::Coarse, 10 << 20).unwrap();
    for held in [false, true] {
        let gate = UserEvent::new(&context).unwrap();
        let mut source = Svm::<u32>::zeros(&queue, SvmKind::Coarse, target.len()).unwrap();
        source
            .fill(
                &queue.after(held.then(|| gate.event())),
                7 + u32::from(held),
            )
            .unwrap();
        target.copy_from(&queue, &source).unwrap();
        drop(source);
        gate.complete().unwrap();
        assert_eq!(
            target
                .slice(target.len() - 1..)
                .unwrap()
                .to_vec(&queue)
                .unwrap(),
            [7 + u32::from(held)]
        );
    }
}

#[test]
fn an_svm_can_start_filled_with_an_element_of_any_size() {
    let queue = cl_tests::queue();
    let kind = SvmKind::Coarse;
    require!(kind.is_supported(&queue.context().unwrap()), "no SVM");
    let svm = Svm::filled(&queue, kind, 5, [1u8, 2, 3]).unwrap();
    assert_eq!(svm.to_vec(&queue).unwrap(), [[1, 2, 3]; 5]);
}
