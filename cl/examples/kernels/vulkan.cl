// Vulkan has copied the second half of `both` over the first.
kernel void step_on(global uint *both) {
    size_t i = get_global_id(0);
    both[get_global_size(0) + i] = both[i] * 3 + i;
}
