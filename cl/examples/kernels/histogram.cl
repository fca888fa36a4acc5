// Adds each byte to the bin for its value.
kernel void histogram(global const uchar *bytes, volatile global uint *bins) {
    atomic_inc(&bins[bytes[get_global_id(0)]]);
}
