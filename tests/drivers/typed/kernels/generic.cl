// `T` and `TIMES` come from the Rust struct, and `GROUP` from a constant.
typedef struct { int first; } range_t;

T repeat(T x) {
    T sum = x;
    for (int i = 1; i < TIMES; i++) sum += x;
    return sum;
}

kernel __attribute__((reqd_work_group_size(GROUP, 1, 1)))
void step(range_t range, T add, global T *in, global T *out) {
    local T tile[GROUP];
    size_t l = get_local_id(0);
    tile[l] = *(in + range.first + get_global_id(0));
    barrier(CLK_LOCAL_MEM_FENCE);
    out[get_global_id(0)] = repeat(tile[GROUP - 1 - l]) + add;
}
