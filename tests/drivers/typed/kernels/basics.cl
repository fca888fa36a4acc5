#include "detail/real.h"
#include <scale.h>

/* kernel void commented_out(int x) {} */
kernel void axpy(real a, global const real *restrict x, global real *y) {
    y[get_global_id(0)] += SCALE * a * x[get_global_id(0)];
}

#define FILL(T) __kernel void fill_##T(__global T *out, T value) { out[get_global_id(0)] = value; }
FILL(uchar)
FILL(long)
FILL(float3)

__attribute__((reqd_work_group_size(GROUP, 1, 1)))
kernel void reverse(constant unsigned short *in, local unsigned short *scratch, global ushort out[]) {
    scratch[get_local_id(0)] = in[get_global_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    out[get_global_id(0)] = scratch[GROUP - 1 - get_local_id(0)];
}

typedef enum { FIRST, SECOND } column_t;
typedef int pair[2];
kernel void pick(global const int (*rows)[2], global const pair *more, column_t column, global void *out) {
    size_t i = get_global_id(0);
    ((global int *)out)[i] = rows[i][column] + more[i][column];
}

typedef global const half *halves;
kernel void widen(halves in, global float *out) { *out = vload_half(0, in); }

// Names that mean something in Rust, in the generated code, or to a driver.
kernel void new(global int *self, int queue, int range, int N, int n, int type, int step) {
    *self = ((((queue * 10 + range) * 10 + N) * 10 + n) * 10 + type) * 10 + step;
}
kernel void match(void) {}

#define TEN(p) int p##0, int p##1, int p##2, int p##3, int p##4, int p##5, int p##6, int p##7, int p##8, int p##9
kernel void many(TEN(a), TEN(b), TEN(c), TEN(d), global int *out) { *out = a0 + b1 + c2 + d9; }
