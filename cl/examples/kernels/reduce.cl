// Each group adds up its share of `values`. Its size is a power of two.
kernel void sum(uint count, global const ulong *values, local ulong *scratch, global ulong *sums) {
    size_t id = get_local_id(0);
    ulong total = 0;
    for (size_t i = get_global_id(0); i < count; i += get_global_size(0))
        total += values[i];
    scratch[id] = total;
    for (size_t active = get_local_size(0) / 2; active > 0; active /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (id < active)
            scratch[id] += scratch[id + active];
    }
    if (id == 0)
        sums[get_group_id(0)] = scratch[0];
}
