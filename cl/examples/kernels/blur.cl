// One direction of a separable blur. The sampler decides what lies beyond the edge.
kernel void blur(read_only image2d_t in, sampler_t sampler, constant float *weights, int radius,
                 int2 direction, write_only image2d_t out) {
    int2 at = (int2)(get_global_id(0), get_global_id(1));
    float4 sum = 0;
    for (int i = -radius; i <= radius; i++)
        sum += weights[i + radius] * read_imagef(in, sampler, at + i * direction);
    write_imagef(out, at, sum);
}
