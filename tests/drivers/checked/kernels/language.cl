// A tour of OpenCL C. Each kernel writes its results one after another.
#define PUT(value) (*out++ = (uint)(value))
#define PUTF(value) (*out++ = as_uint((float)(value)))
#define PUT4(value) (vstore4(as_uint4(value), 0, out), out += 4)

typedef struct Node Node;
struct Node { char tag; float3 place; short pair[2]; union { uint whole; uchar bytes[4]; }; };
typedef struct __attribute__((packed)) { char a; int b; short c __attribute__((aligned(4))); } Packed;
typedef struct { int a; } __attribute__((aligned(16))) Wide;
typedef enum { NONE, SOME = 5, MORE } Amount;
enum Sign { BELOW = -1, ABOVE = 1 };

constant int SIZE = 3;
constant float WEIGHTS[][2] = {{0.25f, 1.0f / 3}, {-M_PI_F}, [3] = {1e-3, 0x1.8p1f}};
constant Node NODES[2] = {{'a', (float3)(1, 2, 3), {4, 5}, {6}}, {.pair = {7}, .tag = '\n'}};
constant char WORD[] = "a\x41\101" "\"z";
constant int4 STEPS[] = {(int4)(1, 2, 3, 4), {5, 6, 7, 8}};

static inline Node moved(Node node, float by) { node.place += by; return node; }
int sum(const int values[], int count);
void order(int *low, int *high) { if (*low > *high) { int kept = *low; *low = *high; *high = kept; } }
int sum(const int values[], int count) { return count ? values[0] + (count > 1) * values[count - 1] : 0; }

kernel void data(global uint *out, global const float *in, int n) {
    PUT(sizeof(Node)); PUT(sizeof(Packed)); PUT(sizeof(Wide[2])); PUT(sizeof WEIGHTS); PUT(sizeof(WORD));
    PUT(sizeof(in)); PUT(sizeof(n + 1L)); PUT(sizeof((char)n + (char)n)); PUT(vec_step(float3)); PUT(MORE);
    PUT((Amount)-n < 0); PUT((enum Sign)-n < 0); PUT(sizeof(1.0f * n)); PUT(sizeof(n++)); PUT(n);
    for (int i = 0; i < 4; i++) { PUTF(WEIGHTS[i][0]); PUTF(WEIGHTS[i][1]); PUT(WORD[i]); }
    Node node = moved(NODES[n & 1], in[1]), copy = {0};
    copy = n ? node : NODES[0];
    copy.whole = 0x01020304; copy.bytes[n % 4]++;
    PUTF(copy.place.z); PUT(copy.whole); PUTF(moved(copy, 2).place.y);
    // NVIDIA misplaces what follows a `float3` in a constant, though not in the checked form.
#ifndef __NV_CL_C_VERSION
    PUT(copy.tag); PUT(copy.pair[0]);
#endif
    Packed packed = {1, n, 3}, *p = &packed;
    p->b <<= 4; PUT(packed.b + (*p).c); PUT(((Wide){n}).a); PUT4(STEPS[n & 1]);
    int grid[2][3] = {1, 2, 3, 4}, (*row)[3] = grid + 1, low = n, high = 2, sized[SIZE];
    const float fixed[] = {1.5f, 2, [4] = 7};
    order(&low, &high); sized[2] = low;
    PUT((*row)[0] + 1[*row]); PUT(sum(grid[0], 3)); PUT(sized[2] * 10 + high); PUTF(fixed[n % 5] + fixed[4]);
    global const float *end = in + 4; float total = 0;
    for (global const float *at = in; at < end; ++at) total += *at * (end - at);
    PUTF(total); PUT(end == in + 4); PUT(!in);
}

kernel void arithmetic(global uint *out, global const float *in, int n) {
    char c = 100 + n; uchar u = 250; ulong big = -n; bool b = n;
    c += 30; u += n; b++; b -= 1;
    PUT(c); PUT(u); PUT(b); PUT(big >> 40); PUT(-n / 2); PUT(-n % 4); PUT(-n >> 1); PUT(~u); PUT(-1 < 1u);
    PUT(-1 < 1L + 0u); PUT(0xFFFFFFFF + n > 7); PUT(4294967295 + n > 7); PUT(010 + 'a'); PUT(u << 36);
    PUT((n, 3)); PUT(n > 2 ? c : big); PUT(true + !n); PUT((bool)0.5f); PUT((int)-2.7f); PUT((short)(n * 20000));
    float a = in[0], x = in[1], y = in[2];
    PUTF(a * x + y); PUTF(y - a * x); PUTF(a * x + x * y); y += a * x; PUTF(y); PUTF(a / x); PUTF(-a); PUTF(n / 2 * a);
    PUTF(pow(a, n)); PUTF(fmax(a, 0)); PUTF(mad(a, x, y)); PUTF(ldexp(a, n)); PUTF(mix(a, x, 0.25f)); PUTF(sqrt(x));
    PUT(isless(a, x)); PUT(abs(-n)); PUT(clamp(n, 0, 3)); PUT(mad24(n, n, 1)); PUT(mul_hi(n << 28, 64)); PUT(clz(u));
    PUT(upsample(c, u)); PUT(add_sat(u, (uchar)255)); PUT(convert_uchar_sat_rte(a * 300)); PUT(select(1, 2, n));
    float whole; int exponent;
    PUTF(fract(a * 9, &whole)); PUTF(whole); PUTF(frexp(x, &exponent)); PUT(exponent); PUTF(FLT_MAX); PUT(INT_MIN);
}

kernel void vectors(global uint *out, global const float *in, int n) {
    float4 v = vload4(0, in + 1), w = (float4)(v.zy, 1, n);
    int4 i = convert_int4(v * 100), j = (int4)(n);
    w.xz = v.lo; w.hi.y += 2; v.s3210 = v; i[n & 3] = -1; j.odd = (int2)(1, 2); j++;
    PUT4(v); PUT4(w); PUT4(i); PUT4(j); PUT4(v < w); PUT4(!i); PUT4(i && j); PUT4(v > 0.5f ? v : w);
    PUT4(i / j); PUT4(i % 7); PUT4(i << j); PUT4(-i ^ ~j); PUT4(n ? i : j); PUT4(2 * v - w / 3); PUT4((int4)true);
    PUT4(cross(v, w)); PUT4(clamp(v, 0.2f, 0.6f)); PUT4(step(0.5f, v)); PUT4(max(i, 30)); PUT4(select(v, w, i));
    PUT4(shuffle2(i, j, (uint4)(7, 0, 5, 2))); PUT4(((float8)(v, w)).s1357); PUT4(((float4){1, 2, 3, n}));
    uchar4 bytes = as_uchar4(n * 0x01020304) + (uchar)200; char16 many = as_char16(i);
    PUT(as_uint(bytes * bytes)); PUT(many.sA + many.sf); PUTF(dot(v.xyz, w.xyz)); PUT(any(i < 0) + all(j > 0));
    PUT4(convert_int4_sat_rtp((v - 0.5f) * 1e10f)); PUT(as_uint(convert_char4_sat_rte(w * 99 - 200)));
    PUT(convert_ulong_sat(v.x * 1e30f) >> 20); PUT(convert_long_sat(v.x * -1e18f) >> 32);
    ushort halves[4]; vstore_half4(v, 0, (half *)halves); PUT4(vload_half4(0, (half *)halves));
    ((global uint2 *)(((size_t)out & 4) ? out + 1 : out))->y = n;
}

kernel void control(global uint *out, global const float *in, int n) {
    int i = 0, total = 0;
    do { if (++i == 2) continue; total += i; } while (i < n);
    while (i-- && total++ < 100) if (i == 1) break;
    PUT(total); PUT(i);
#pragma unroll 2
    for (int j = 0, k = 9; j < k; j++, k--)
        switch (j) {
        case 0: total *= 2;
        case SOME - 4: { total += 1; break; }
        default: total ^= k; continue;
        case 3:;
        }
    PUT(total); PUT(n && (total = 7)); PUT(!n && (total = 8)); PUT(n || total++); PUT(total);
    PUT(({ int twice = 2 * n; if (twice > 5) twice--; twice; }) + 1);
    n > 1 ? (void)(total += 2) : (void)0;
    for (;;) { for (int j = 0; j < 9; j++) if (in[j] > 0.5f) goto found; else total--; break; }
found:
    { int total = 1; { typedef short total_t; total_t n = total; PUT(n); } }
    PUT(total);
}

uint draw(uint *state) { return ++*state; }
uint join(uint a, uint b, uint c) { return a * 10000 + b * 100 + c; }

// C leaves most of these orders open, but programs rely on Clang's.
kernel void sequence(global uint *out, global const float *in, int n) {
    uint r = n, i = 0, grid[3][8] = {{0}};
    PUT(r + draw(&r)); PUT(join(r, draw(&r), r)); PUT(min(r, draw(&r))); PUT(((uint2)(r, draw(&r))).x);
    uint s = n; PUT((s = 1) * 100 + draw(&r));
    uint steps[3] = {++i, ++i, i}; PUT(join(steps[0], steps[1], steps[2]));
    struct { int a, b; } pair = {.a = n, .b = pair.a * 2}; PUT(pair.b);
    i = 0; grid[0][i] = draw(&i); PUT(grid[0][1]);
    i = 0; PUT(grid[i][draw(&i)]);
    i = 0; grid[2][draw(&i)] = i; PUT(grid[2][1]);
}

#ifdef __NV_CL_C_VERSION
constant int4 doubled[2] = {(int4)(2, 4, 6, 8)};
#else
constant int4 doubled[2] = {(int4)(1, 2, 3, 4) * 2, -(int4)(1, 2, 3, 4)};
#endif
constant int halved = 100 / FLT_RADIX;

kernel void corners(global uint *out, global const float *in, int n) {
    bool is = n > 0;
    int4 all = is, mask = (int4)(-1, 0, -n, n);
    int rows[][2] = {{1, 2}, {}}, digits[FLT_MANT_DIG];
    struct { struct { int a; } __attribute__((packed)); int b; } nested;
    PUT4(all); PUT4((int4)is); PUT4((int4)(is)); PUT4((mask ? 0x80000000u : 1u) >> 31); PUT4(doubled[n & 1]);
    PUT(halved); PUT(sizeof rows); PUT(sizeof digits); PUT(sizeof nested); PUT(sizeof((0, digits)));
    PUT(sizeof(__builtin_expect(n, 0)));
#if FLT_MANT_DIG == 24 && __LONG_MAX__ > 0xffffffff && __FLT_MIN_EXP__ < 0 && CLK_GLOBAL_MEM_FENCE
    PUT(1);
#endif
    local float3 three[1];
    event_t copied = async_work_group_copy(three, (global const float3 *)in, 1, 0);
    wait_group_events(1, &copied);
    PUTF(((local float *)three)[2]);
}

#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#define WIDE 1
#else
#define WIDE 0
#endif

#pragma OPENCL FP_CONTRACT OFF
kernel void device(global uint *out, global const float *in, int n) {
    PUT(WIDE); PUT(sizeof(1.0)); PUTF(in[0] * 0.1 + in[1]); PUTF(in[0] * in[1] + in[2]); PUT(__LINE__);
    PUT(__OPENCL_VERSION__); PUT(sizeof(size_t));
#if defined(__clang__) && __clang_major__ >= 15
    PUT(15);
#endif
#if __OPENCL_C_VERSION__ >= 200 || defined __NV_CL_C_VERSION || defined __opencl_c_images
    PUT(200);
#endif
}
