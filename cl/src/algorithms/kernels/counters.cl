// Counters in global memory.

KERNEL clear(MEMORY(words), ulong count, INPUT) {
    size_t stride = get_num_groups(0) * GROUP;
    for (size_t i = get_group_id(0) * GROUP + get_local_id(0); i < count; i += stride) AT(uint, words)[i] = 0;
}

// Adds to a counter of `size` bytes. One of 8 takes two steps, as not every device has such atomics.
INLINE void add_to_counter(global void *counter, uint size, uint amount) {
#ifdef __ENDIAN_LITTLE__
    uint low = 0;
#else
    uint low = size == 8;
#endif
    volatile global uint *words = counter;
    uint before = atomic_add(words + low, amount);
    if (size == 8 && before + amount < before) atomic_inc(words + 1 - low);
}

// A number for the group. Those with a lower one have started, so it may wait for them.
INLINE uint take_ticket(global void *counter, local uint *shared) {
    if (MEMBER == 0) *shared = atomic_inc((volatile global uint *)counter);
    barrier(CLK_LOCAL_MEM_FENCE);
    return *shared;
}
