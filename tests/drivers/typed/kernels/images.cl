#ifndef ACCESS
#define ACCESS
#endif

kernel void shift(ACCESS image2d_t in, sampler_t edge, __write_only image2d_t out) {
    int2 at = (int2)(get_global_id(0), 0);
#ifndef EMPTY
    write_imagef(out, at, read_imagef(in, edge, at + (int2)(1, 0)));
#endif
}
