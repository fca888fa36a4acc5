// Every kernel has the same parameters, and uses those that it needs.
#define PARAMETERS int n, global const float *in, global const int *at, global float *out, global int *counts

kernel void saxpy(PARAMETERS) {
    size_t i = get_global_id(0);
    out[i] += 1.5f * in[i];
}

// The same, by fewer work-items than there are elements.
kernel void strided(PARAMETERS) {
    for (int i = get_global_id(0); i < n; i += get_global_size(0))
        out[i] += 1.5f * in[i];
}

// The mean of 5 x 5 neighbours, with clamped edges.
kernel void stencil(PARAMETERS) {
    int x = get_global_id(0), y = get_global_id(1);
    float sum = 0;
    for (int j = -2; j <= 2; j++)
        for (int i = -2; i <= 2; i++)
            sum += in[clamp(y + j, 0, n - 1) * n + clamp(x + i, 0, n - 1)];
    out[y * n + x] = sum / 25;
}

// The square of a matrix, in tiles.
kernel void matmul(PARAMETERS) {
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

kernel void transpose(PARAMETERS) {
    local float tile[16][17];
    int x = get_local_id(0), y = get_local_id(1), left = get_group_id(0) * 16, top = get_group_id(1) * 16;
    tile[y][x] = in[(top + y) * n + left + x];
    barrier(CLK_LOCAL_MEM_FENCE);
    out[(left + y) * n + top + x] = tile[x][y];
}

// The sum of each group's elements.
kernel void reduce(PARAMETERS) {
    local float partial[256];
    uint own = get_local_id(0), i = get_global_id(0);
    partial[own] = i < n ? in[i] : 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint step = get_local_size(0) / 2; step > 0; step >>= 1) {
        if (own < step)
            partial[own] += partial[own + step];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    if (own == 0)
        out[get_group_id(0)] = partial[0];
}

float3 pull(global const float *bodies, int other, float3 from) {
    float4 body = vload4(other, bodies);
    float3 way = body.xyz - from;
    float near = rsqrt(dot(way, way) + 1);
    return way * (body.w * near * near * near);
}

kernel void nbody(PARAMETERS) {
    int i = get_global_id(0);
    float3 own = vload4(i, in).xyz, force = 0;
    for (int j = 0; j < n; j++)
        force += pull(in, j, own);
    vstore4((float4)(force, 0), i, out);
}

constant float WEIGHTS[9] = {1, 2, 1, 2, 4, 2, 1, 2, 1};

// Of pixels with four channels. Neighbours outside the image are left out.
kernel void blur(PARAMETERS) {
    int x = get_global_id(0), y = get_global_id(1);
    if (x >= n || y >= n)
        return;
    global const float4 *centre = (global const float4 *)in + y * n + x;
    float4 sum = 0;
    for (int j = -1; j <= 1; j++)
        for (int i = -1; i <= 1; i++)
            if (x + i >= 0 && x + i < n && y + j >= 0 && y + j < n)
                sum += WEIGHTS[(j + 1) * 3 + i + 1] * centre[j * n + i];
    ((global float4 *)out)[y * n + x] = sum / 16;
}

// From here on, `at` has the n + 1 starts of a sparse matrix's rows, and then the columns of its entries.

kernel void csr(PARAMETERS) {
    int row = get_global_id(0);
    global const int *columns = at + n + 1;
    float sum = 0;
    for (int j = at[row]; j < at[row + 1]; j++)
        sum += in[j] * in[columns[j]];
    out[row] = sum;
}

kernel void histogram(PARAMETERS) {
    atomic_inc(&counts[at[n + 1 + get_global_id(0)] >> 8]);
}

kernel void gather(PARAMETERS) {
    size_t i = get_global_id(0);
    out[i] = in[at[n + 1 + i]];
}

// With the parameters of its checked form, and no check.
kernel void wider_gather(PARAMETERS, ulong2 extent, global ulong *records, ulong4 ticket) {
    gather(n, in, at, out, counts);
}

// Each node of the frontier marks its neighbours.
kernel void bfs(PARAMETERS) {
    int node = get_global_id(0);
    if (node >= n || in[node] != 1)
        return;
    for (int edge = at[node]; edge < at[node + 1]; edge++) {
        int other = at[n + 1 + edge];
        if (in[other] > 1)
            counts[other] = 1;
    }
}
