// The colour of a point that escapes after `steps`, with |z|^2 = `norm`.
static float3 shade(int steps, float norm) {
    // The fraction of a step removes the bands between whole counts.
    float depth = log2(max(steps + 2 - log2(log2(norm)), 1.0f));
    float3 hue = 0.5f + 0.5f * cos(1.3f * depth + (float3)(0.2f, 0.8f, 1.5f));
    return hue * smoothstep(0.0f, 4.0f, depth);
}

kernel void render(constant View *view, global uchar4 *pixels, global int *counts) {
    int x = get_global_id(0), y = get_global_id(1);
    float2 c = view->corner + view->pitch * (float2)(x, y);
    float2 z = 0;
    int steps = 0;
    for (; steps < view->limit && z.x * z.x + z.y * z.y < 256; steps++)
        z = (float2)(z.x * z.x - z.y * z.y, 2 * z.x * z.y) + c;
    float3 color = steps < view->limit ? shade(steps, dot(z, z)) : (float3)0;
    size_t i = y * get_global_size(0) + x;
    pixels[i] = convert_uchar4_sat(255 * (float4)(color, 1));
    counts[i] = steps;
}
