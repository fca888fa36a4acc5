// Adds each row to the counter of its `bin`, if there is one. A chunk has fewer than 2^32 rows.

KERNEL histogram(MEMORY(counters), uint bins, INPUT) {
    // The last one takes the rows that have no bin.
    local uint own[LOCAL_BINS + 1];
    BEGIN;
    CHUNK;
#if LOCAL_BINS == 0
#define COUNT uint to = bin(i); if (to < bins) add_to_counter(AT(uchar, counters) + (size_t)to * COUNTER, COUNTER, 1)
#else
    for (uint to = MEMBER; to <= bins; to += GROUP) own[to] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
#if GROUP == 1
#define COUNT own[min(bin(i), bins)]++
#else
#define COUNT atomic_inc(own + min(bin(i), bins))
#endif
#endif

#if GROUP == 1
    FOR_RANGE(start, end, COUNT)
#else
    for (; start < end; start += TILE) FOR_ROWS(start, COUNT)
#endif

#if LOCAL_BINS != 0
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint to = MEMBER; to < bins; to += GROUP) {
        if (own[to] != 0) add_to_counter(AT(uchar, counters) + to * COUNTER, COUNTER, own[to]);
    }
#endif
    END;
}
