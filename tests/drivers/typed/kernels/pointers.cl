kernel void add(global const int *a, global const int *b, global int *sum, global void *unused) {
    size_t i = get_global_id(0);
    sum[i] = a[i] + (b ? b[i] : 100);
}

kernel void follow(ulong address, global int *out) { *out = *(global int *)address; }
