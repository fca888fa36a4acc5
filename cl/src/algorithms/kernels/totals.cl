// The first pass of whatever takes two: the sum of what `lift` gives for the rows of each chunk.

#if GROUP == 1
// Sums that are kept apart can be a vector's lanes. A compiler does that by itself only where nothing is rounded.
#define APART 16

INLINE Sum chunk_total(private Input *in, local Sum *sums) {
    CHUNK;
    Sum total = identity();
#if IS_EXACT
    FOR_RANGE(start, end, total = join(total, lift(i)))
#else
    // Short stretches keep the rounding errors small.
    for (; start < end; start += TILE) {
        Sum tile = identity();
        if (COMMUTES && start + TILE <= end) {
            Sum apart[APART];
            UNROLL for (uint j = 0; j < APART; j++) apart[j] = identity();
            for (size_t first = start; first < start + TILE; first += APART) {
                UNROLL for (uint j = 0; j < APART; j++) {
                    Row row = load_row(in, first + j);
                    apart[j] = join(apart[j], lift(first + j));
                }
            }
            for (uint j = 0; j < APART; j++) tile = join(tile, apart[j]);
        } else {
            FOR_RANGE(start, min(start + TILE, end), tile = join(tile, lift(i)))
        }
        total = join(total, tile);
    }
#endif
    return total;
}
#else
INLINE Sum chunk_total(private Input *in, local Sum *sums) {
    CHUNK;
    Sum total = identity();
    for (; start < end; start += TILE) {
        Sum tile = identity();
#if COMMUTES
        FOR_ROWS(start, tile = join(tile, lift(i)))
#else
        Sum runs[RUNS];
        UNROLL for (uint k = 0; k < RUNS; k++) runs[k] = identity();
        FOR_ROWS(start, runs[k] = join(runs[k], lift(i)))
        UNROLL for (uint k = 0; k < RUNS; k++) tile = join(tile, team_total(in, runs[k]));
        teams_before(in, sums, tile, &tile);
        barrier(CLK_LOCAL_MEM_FENCE);
#endif
        total = join(total, tile);
    }
#if COMMUTES
    teams_before(in, sums, team_total(in, total), &total);
#endif
    return total;
}
#endif

// The sum of the first `count` chunks.
INLINE Sum chunks_total(private Input *in, local Sum *sums, global const Sum *totals, uint count) {
    uint share = (count + GROUP - 1) / GROUP, end = min(count, (MEMBER + 1) * share);
    Sum total = identity();
    for (uint chunk = MEMBER * share; chunk < end; chunk++) total = join(total, totals[chunk]);
    teams_before(in, sums, team_total(in, total), &total);
    return total;
}

#if !LOOKS_BACK
KERNEL total_chunks(MEMORY(totals), INPUT) {
    local Sum sums[TEAMS];
    BEGIN;
    Sum total = chunk_total(in, sums);
    if (MEMBER == 0) AT(Sum, totals)[get_group_id(0)] = total;
    END;
}
#endif
