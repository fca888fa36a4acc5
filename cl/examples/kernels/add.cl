kernel void add(ulong n, global const T *a, global const T *b, global T *sum) {
    size_t i = get_global_id(0);
    if (i < n) sum[i] = a[i] + b[i];
}
