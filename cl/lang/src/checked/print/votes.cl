
// The first work-item's value. The first barrier lets the previous vote be read.
__cl_inline uint __cl_first(volatile local uint *ballot, uint own) {
    barrier(CLK_LOCAL_MEM_FENCE);
    if (__cl_local_id() == 0)
        *ballot = own;
    barrier(CLK_LOCAL_MEM_FENCE);
    return *ballot;
}

__cl_inline uint __cl_any(volatile local uint *ballot, int own) {
    barrier(CLK_LOCAL_MEM_FENCE);
    if (__cl_local_id() == 0)
        *ballot = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (own)
        atomic_xchg(ballot, 1);
    barrier(CLK_LOCAL_MEM_FENCE);
    return *ballot;
}
