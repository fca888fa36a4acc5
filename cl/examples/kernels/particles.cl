// Soft discs in a square box of `side` by `side` cells, each as wide as a disc. `discs` is sorted by cell, and
// those of cell `c` are from `starts[c]` up to `starts[c + 1]`.

// The discs in the cells of `row` that are at most one column from `column`.
uint2 near(global const uint *starts, int side, int column, int row) {
    if (row < 0 || row >= side) return 0;
    return (uint2)(starts[row * side + max(column - 1, 0)], starts[row * side + min(column + 2, side)]);
}

kernel void advance(global const Disc *discs, global const uint *starts, int side, Law law, global Disc *moved) {
    Disc own = discs[get_global_id(0)];
    float2 force = (0.5f * side - own.at) * law.pull;
    for (int row = (int)own.at.y - 1; row <= (int)own.at.y + 1; row++) {
        uint2 span = near(starts, side, own.at.x, row);
        for (uint other = span.x; other < span.y; other++) {
            float2 apart = own.at - discs[other].at;
            force += apart * (law.stiffness * max(1 - dot(apart, apart), 0.0f));
        }
    }
    own.speed += force * law.dt;
    own.at = clamp(own.at + own.speed * law.dt, 0.0f, side - 0.01f);
    moved[get_global_id(0)] = own;
}

// Slow discs are blue, and the fastest is yellow.
kernel void draw(global const Disc *discs, global const uint *starts, int side, global const float *fastest,
                 global uchar4 *pixels) {
    float2 at = (float2)(get_global_id(0), get_global_id(1)) * side / get_global_size(0);
    float3 colour = 16;
    for (int row = (int)at.y - 1; row <= (int)at.y + 1; row++) {
        uint2 span = near(starts, side, at.x, row);
        for (uint disc = span.x; disc < span.y; disc++) {
            if (distance(at, discs[disc].at) > 0.4f) continue;
            colour = mix((float3)(30, 90, 255), (float3)(255, 230, 40), length(discs[disc].speed) / *fastest);
        }
    }
    pixels[get_global_id(1) * get_global_size(0) + get_global_id(0)] = (uchar4)(convert_uchar3_sat(colour), 255);
}
