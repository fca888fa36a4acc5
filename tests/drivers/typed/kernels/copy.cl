kernel void copy(global const T *in, global T *out) { out[get_global_id(0)] = in[get_global_id(0)]; }
