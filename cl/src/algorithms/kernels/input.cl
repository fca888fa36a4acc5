// How every kernel reads its input. `program.rs` puts the checked functions and these macros before it:
//
//   GROUP          the work-items of a group; 1 on a CPU
//   LANES          the work-items of a team, which is a sub-group or a single one
//   RUNS, RUN      a work-item has so many runs of so many consecutive rows in each tile
//   SOURCES(X)     the memory that rows are read from
//   VALUES(X)      the scalars, and ARRAYS(X) the buffers, that expressions name
//
// A checked function `f` is a macro that needs `in`, and its result is an `f_type`. No kernel trusts what it reads:
// every store to a place that depends on data tests that place.

#define INLINE static __cl_inline
#define UNROLL _Pragma("unroll")
#define ITEMS (RUNS * RUN)
#define TILE (GROUP * ITEMS)
#define TEAMS (GROUP / LANES)

#if LANES == 1 || PTX
#define KERNEL kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void
#define TEAM ((uint)get_local_id(0) / LANES)
#define LANE ((uint)get_local_id(0) % LANES)
#else
#define KERNEL kernel __attribute__((reqd_work_group_size(GROUP, 1, 1), intel_reqd_sub_group_size(LANES))) void
#define TEAM get_sub_group_id()
#define LANE get_sub_group_local_id()
#endif
#define MEMBER (TEAM * LANES + LANE)

#if WIDE
typedef ulong Index;
#else
typedef uint Index;
#endif

// A view comes as its whole allocation and a number of bytes, so it needs no sub-buffer.
#define MEMORY(name) global uchar *name##_base, ulong name##_start
#define AT(T, name) ((global T *)(name##_base + name##_start))
#define IS_ALIGNED(pointer) ((size_t)(pointer) % 16 == 0)

#define ROW_FIELD(n, T, Word, lags) T s##n;
typedef struct { SOURCES(ROW_FIELD) uchar never_empty; } Row;

#define SOURCE_FIELD(n, T, Word, lags) global const T *s##n;
#define VALUE_FIELD(n, T) T v##n;
#define ARRAY_FIELD(n, origin) __cl_global a##n;
typedef struct {
    private __cl_faults *faults;
    Index len;
    int is_aligned;
    SOURCES(SOURCE_FIELD) VALUES(VALUE_FIELD) ARRAYS(ARRAY_FIELD)
} Input;

#define SOURCE_ARGUMENT(n, T, Word, lags) , row.s##n
#define VALUE_ARGUMENT(n, T) , in->v##n
#define ARRAY_ARGUMENT(n, origin) , in->a##n
#define COLUMNS SOURCES(SOURCE_ARGUMENT)
#define CAPTURES VALUES(VALUE_ARGUMENT) ARRAYS(ARRAY_ARGUMENT)

#if HAS_CHECKS
#define RECORD , global ulong *records, ulong4 ticket
#define END __cl_report(&faults, records, ticket)
#else
#define RECORD
#define END
#endif

// The last parameters of every kernel, whose body is between BEGIN and END.
#define SOURCE_PARAMETER(n, T, Word, lags) , MEMORY(s##n)
#define VALUE_PARAMETER(n, T) , T v##n
#define ARRAY_PARAMETER(n, origin) , MEMORY(a##n), ulong a##n##_size
#define INPUT ulong len SOURCES(SOURCE_PARAMETER) VALUES(VALUE_PARAMETER) ARRAYS(ARRAY_PARAMETER) RECORD

#ifndef limit
#define limit() len
#endif
#define SET_SOURCE(n, T, Word, lags) in->s##n = AT(T, s##n); in->is_aligned &= IS_ALIGNED(in->s##n);
#define SET_VALUE(n, T) in->v##n = v##n;
#define SET_ARRAY(n, origin) \
    in->a##n = (__cl_global){AT(uchar, a##n), 0, a##n##_size, origin, (uint)(size_t)AT(uchar, a##n) & 127};
#define BEGIN \
    __cl_faults faults; \
    faults.count = 0; \
    Input input; \
    private Input *in = &input; \
    in->faults = &faults; \
    in->is_aligned = 1; \
    SOURCES(SET_SOURCE) VALUES(SET_VALUE) ARRAYS(SET_ARRAY) \
    in->len = min(len, limit())

// A source that lags gives the element before, and at the start the first. An index that could wrap would keep a
// CPU's compiler from loading vectors.
INLINE Row load_row(private Input *in, size_t i) {
    Row row;
#define LOAD_ONE(n, T, Word, lags) row.s##n = in->s##n[i - (lags && i != 0)];
    SOURCES(LOAD_ONE)
    return row;
}

// A run as the widest words that it fills.
#define RUN_OF(T, Word) union { T each[RUN]; Word words[sizeof(T) * RUN / sizeof(Word)]; }

INLINE void load_run(private Input *in, private Row *rows, Index i) {
#define LOAD_RUN(n, T, Word, lags) { \
        RUN_OF(T, Word) run; \
        UNROLL for (uint w = 0; w < sizeof run / sizeof(Word); w++) run.words[w] = ((global const Word *)(in->s##n + i))[w]; \
        UNROLL for (uint j = 0; j < RUN; j++) rows[j].s##n = run.each[j - (lags && j != 0)]; \
        if (lags && i != 0) rows[0].s##n = in->s##n[i - 1]; \
    }
    SOURCES(LOAD_RUN)
}

// Where this work-item's run `k` of a tile starts. A team's runs with one `k` are consecutive.
INLINE Index run_start(Index tile_start, uint k) {
    return tile_start + (TEAM * RUNS * LANES + LANE) * RUN + k * LANES * RUN;
}

// Runs `statement` for each `row` that this work-item has in a tile. It is the `j`th of run `k`, and has the index `i`.
#define FOR_ROWS(tile_start, statement) \
    if (in->is_aligned && tile_start + TILE <= in->len) { \
        Row rows[RUNS][RUN]; \
        UNROLL for (uint k = 0; k < RUNS; k++) load_run(in, rows[k], run_start(tile_start, k)); \
        UNROLL for (uint k = 0; k < RUNS; k++) UNROLL for (uint j = 0; j < RUN; j++) { \
            Index i = run_start(tile_start, k) + j; \
            Row row = rows[k][j]; \
            statement; \
        } \
    } else { \
        Row rows[RUNS][RUN]; \
        UNROLL for (uint k = 0; k < RUNS; k++) UNROLL for (uint j = 0; j < RUN; j++) { \
            if (run_start(tile_start, k) + j < in->len) rows[k][j] = load_row(in, run_start(tile_start, k) + j); \
        } \
        UNROLL for (uint k = 0; k < RUNS; k++) UNROLL for (uint j = 0; j < RUN; j++) { \
            Index i = run_start(tile_start, k) + j; \
            if (i < in->len) { \
                Row row = rows[k][j]; \
                statement; \
            } \
        } \
    }

// The same for the rows in a range, on a CPU.
#define FOR_RANGE(start, end, statement) \
    for (size_t i = start; i < end; i++) { \
        Row row = load_row(in, i); \
        statement; \
    }

// Stores the `values` of a run at `i`, as far as the input goes.
#define STORE_RUN(T, Word, out, i, values) \
    if (IS_ALIGNED(out) && i + RUN <= in->len) { \
        RUN_OF(T, Word) run; \
        UNROLL for (uint j = 0; j < RUN; j++) run.each[j] = values[j]; \
        UNROLL for (uint w = 0; w < sizeof run / sizeof(Word); w++) ((global Word *)(out + i))[w] = run.words[w]; \
    } else { \
        UNROLL for (uint j = 0; j < RUN; j++) if (i + j < in->len) out[i + j] = values[j]; \
    }

// The groups share the tiles evenly, in one chunk each.
INLINE Index chunk_start(private Input *in, Index group) {
    Index tiles = (in->len + TILE - 1) / TILE, groups = get_num_groups(0);
    return min(in->len, (group * (tiles / groups) + min(group, tiles % groups)) * TILE);
}
#define CHUNK Index start = chunk_start(in, get_group_id(0)), end = chunk_start(in, get_group_id(0) + 1)
