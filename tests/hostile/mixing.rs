//! Objects that do not belong together.

use cl::{Buffer, BufferPool, CommandBuffer, Grid, Image, Program, Svm, SvmKind, UserEvent};
use cl_tests::counter::Counter;

use crate::{PIXELS, require};

fn assert_refused(results: Vec<cl::Result<()>>) {
    for (index, result) in results.into_iter().enumerate() {
        let error = result.expect_err(&format!("call {index} is refused"));
        assert!(
            error.code().is_none() && error.message().contains("another context"),
            "{error}"
        );
    }
}

isolated! {
    fn everything_from_another_context_is_refused_before_the_driver() {
        let (queue, far) = (cl_tests::queue(), cl_tests::queue());
        let (counter, context) = (Counter::new(&queue.context()?), far.context()?);
        let (mut own, mut foreign) = (Buffer::filled(&queue, 4, 1u32)?, Buffer::filled(&far, 4, 2u32)?);
        let (mut image, grid) = (Image::<u32>::zeros(&far, PIXELS, [2, 2])?, Grid::new([2, 2]));
        let (gate, pool) = (UserEvent::new(&context)?, BufferPool::new(&context, 1 << 20));
        let commands = CommandBuffer::record(&far, |queue| foreign.fill(queue, 3))?;
        let results = vec![
            foreign.to_vec(&queue).map(drop),
            foreign.write(&queue, &[0; 4]),
            foreign.fill(&queue, 0),
            foreign.map(&queue).map(drop),
            foreign.read_async(&queue, vec![0; 4]).map(drop).map_err(Into::into),
            foreign.write_rect(&queue, [2, 2], grid, &[0; 4], grid),
            own.copy_from(&queue, &foreign),
            own.copy_rect_from(&queue, [2, 2], grid, &foreign, grid),
            own.fill(&queue.after([gate.event()]), 0),
            own.fill(&queue.after([&far.marker()?]), 0),
            image.to_vec(&queue).map(drop),
            image.map(&queue).map(drop),
            image.copy_to_buffer(&queue, &mut own),
            image.copy_from_buffer(&far, &own),
            counter.add(&queue, &mut foreign, 0),
            counter.add(&far, &mut foreign, 0),
            commands.replay(&queue),
            queue.external((&foreign,), drop),
            Buffer::<u32>::builder().pool(&pool).zeros(&queue, 4).map(drop),
            Buffer::<u32>::uninit(&far, 4)?.fill(&queue, 0).map(drop),
            CommandBuffer::record(&queue, |queue| foreign.fill(queue, 0)).map(drop),
        ];
        assert_refused(results);
        assert_eq!((own.to_vec(&queue)?, foreign.to_vec(&far)?), (vec![1; 4], vec![2; 4]));
        Ok(())
    }

    fn svm_from_another_context_is_refused_before_the_driver() {
        let (queue, far) = (cl_tests::queue(), cl_tests::queue());
        require!(SvmKind::Coarse.is_supported(&far.context()?), "no SVM");
        let (counter, mut svm) = (Counter::new(&queue.context()?), Svm::filled(&far, SvmKind::Coarse, 4, 2u32)?);
        assert_refused(vec![svm.fill(&queue, 0), svm.map(&queue).map(drop), counter.add(&queue, &mut svm, 0)]);
        assert_eq!(svm.to_vec(&far)?, [2; 4]);
        Ok(())
    }

    fn a_number_for_a_typedef_of_a_handle_never_reaches_the_driver() {
        let queue = cl_tests::queue();
        let source = "typedef sampler_t alias; kernel void k(alias sampler) {}";
        let kernel = Program::from_source(&queue.context()?, source)?.kernel("k")?;
        match kernel.suggest_local_size(&queue, 1, (0x1234_5678_usize,)) {
            Ok(range) => assert_eq!(range, cl::NdRange::new(1).local(1)),
            Err(error) => assert_eq!((error.kind(), error.code()), (cl::ErrorKind::Argument, None)),
        }
        Ok(())
    }
}
