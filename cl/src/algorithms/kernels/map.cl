// Stores the `item` of each row, or only has its `effect`. The output may be one of the sources.

#ifdef effect
KERNEL visit(INPUT) {
    BEGIN;
    CHUNK;
#if GROUP == 1
    FOR_RANGE(start, end, effect(i))
#else
    for (; start < end; start += TILE) FOR_ROWS(start, effect(i))
#endif
    END;
}
#else
KERNEL map(MEMORY(out), INPUT) {
    BEGIN;
    CHUNK;
#if GROUP == 1
    FOR_RANGE(start, end, AT(item_type, out)[i] = item(i))
#else
    for (; start < end; start += TILE) {
        item_type items[RUNS][RUN];
        FOR_ROWS(start, items[k][j] = item(i))
        UNROLL for (uint k = 0; k < RUNS; k++) {
            Index first = run_start(start, k);
            STORE_RUN(item_type, item_word, AT(item_type, out), first, items[k])
        }
    }
#endif
    END;
}
#endif
