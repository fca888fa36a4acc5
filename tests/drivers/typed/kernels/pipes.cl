#if __OPENCL_C_VERSION__ >= CL_VERSION_2_0
typedef int packet;

kernel void produce(packet value, write_only pipe packet out) { write_pipe(out, &value); }
kernel void consume(pipe int in, global int *out) { read_pipe(in, out); }

kernel void spawn(queue_t queue, global int *out) {
    enqueue_kernel(queue, CLK_ENQUEUE_FLAGS_WAIT_KERNEL, ndrange_1D(1), ^{ *out += 1; });
}
#endif
