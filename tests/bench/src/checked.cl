// The mean of 5 x 5 neighbours, with clamped edges.
kernel void stencil(int n, global const float *in, global float *out) {
    int x = get_global_id(0), y = get_global_id(1);
    float sum = 0;
    for (int j = -2; j <= 2; j++)
        for (int i = -2; i <= 2; i++)
            sum += in[clamp(y + j, 0, n - 1) * n + clamp(x + i, 0, n - 1)];
    out[y * n + x] = sum / 25;
}

// The square of a matrix, in tiles.
kernel void matmul(int n, global const float *in, global float *out) {
    local float a[16][16], b[16][16];
    int x = get_local_id(0), y = get_local_id(1), column = get_global_id(0), row = get_global_id(1);
    float sum = 0;
    for (int start = 0; start < n; start += 16) {
        a[y][x] = in[row * n + start + x];
        b[y][x] = in[(start + y) * n + column];
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int k = 0; k < 16; k++)
            sum += a[y][k] * b[k][x];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    out[row * n + column] = sum;
}

kernel void saxpy(int n, global const float *in, global float *out) {
    size_t i = get_global_id(0);
    out[i] += n * in[i];
}
