// c = a b for n x n matrices stored by rows. A group of TILE x TILE work-items makes a block of
// TILE rows and 8 TILE columns, from tiles that it copies to local memory. Each work-item keeps 8
// neighbours in a vector, so n is a multiple of 8.
__attribute__((reqd_work_group_size(TILE, TILE, 1)))
kernel void multiply(int n, global const float *a, global const float8 *b, global float8 *c) {
    local float a_tile[TILE][TILE];
    local float8 b_tile[TILE][TILE];
    int x = get_local_id(0), y = get_local_id(1);
    int column = get_global_id(0), row = get_global_id(1), columns = n / 8;
    float8 sum = 0;
    for (int start = 0; start < n; start += TILE) {
        a_tile[y][x] = row < n && start + x < n ? a[row * n + start + x] : 0;
        b_tile[y][x] = column < columns && start + y < n ? b[(start + y) * columns + column] : (float8)0;
        barrier(CLK_LOCAL_MEM_FENCE);
#pragma unroll
        for (int k = 0; k < TILE; k++)
            sum += a_tile[y][k] * b_tile[k][x];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    if (row < n && column < columns)
        c[row * columns + column] = sum;
}
