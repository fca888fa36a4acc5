// Gives `finish(before, own, through)` of each row's sums.
//
// With BY_KEY it gives the `key` of each run of keys, and `finish(sum)`. `runs(sum)` tells how many start in a sum.

typedef finish_type Result;

#if BY_KEY
#define OUTPUT MEMORY(out), MEMORY(keys), ulong room, MEMORY(out_len)
#define END_RUN(sum) \
    if (runs(sum) - 1 < room) AT(Result, out)[runs(sum) - 1] = finish(sum);
#define EMIT(i, result, before, own, through) \
    if (runs(own) != 0) { \
        END_RUN(before) \
        Row row = load_row(in, i); \
        if (runs(before) < room) AT(key_type, keys)[runs(before)] = key(i); \
    }
#else
#define OUTPUT MEMORY(out)
#define EMIT(i, result, before, own, through) result = finish(before, own, through);
#endif

KERNEL scan(MEMORY(state), OUTPUT, INPUT) {
    local Shared shared;
    BEGIN;
    Walk walk = begin_walk(in, AT(uchar, state), &shared);
#if GROUP == 1
    // A long sum would swallow its small terms, so each tile has its own.
    FOR_TILES(walk) {
        Sum base = walk.before, in_tile = identity();
        size_t end = min(walk.start + TILE, walk.end);
        _Pragma("unroll 4") for (size_t i = walk.start; i < end; i++) {
            Row row = load_row(in, i);
            Sum own = lift(i);
            if (!IS_EXACT) in_tile = join(in_tile, own);
            Sum through = IS_EXACT ? join(walk.before, own) : join(base, in_tile);
            EMIT(i, AT(Result, out)[i], walk.before, own, through)
            walk.before = through;
        }
    }
#else
    FOR_TILES(walk) {
        Sum items[RUNS][RUN], in_team[RUNS], team = identity(), total;
        UNROLL for (uint k = 0; k < RUNS; k++) UNROLL for (uint j = 0; j < RUN; j++) items[k][j] = identity();
        FOR_ROWS(walk.start, items[k][j] = lift(i))
        UNROLL for (uint k = 0; k < RUNS; k++) {
            Sum run = items[k][0];
            UNROLL for (uint j = 1; j < RUN; j++) run = join(run, items[k][j]);
            in_team[k] = lanes_before(in, run, &team);
        }
        Sum in_tile = teams_before(in, shared.sums, team, &total);
        announce_tile(&walk, AT(uchar, state), total);
        Sum before_team = join(pass_tile(in, &walk, AT(uchar, state), &shared, total), in_tile);
        UNROLL for (uint k = 0; k < RUNS; k++) {
            Sum before = join(before_team, in_team[k]);
            Index first = run_start(walk.start, k);
            Result results[RUN];
            UNROLL for (uint j = 0; j < RUN; j++) {
                Sum through = join(before, items[k][j]);
                EMIT(first + j, results[j], before, items[k][j], through)
                before = through;
            }
#if !BY_KEY
            STORE_RUN(Result, finish_word, AT(Result, out), first, results)
#endif
        }
    }
#endif
#if BY_KEY
    if (walk.is_last && MEMBER == 0) {
        END_RUN(walk.before)
        *AT(count_type, out_len) = count(walk.before);
    }
#endif
    END;
}
