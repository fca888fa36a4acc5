// Both are launched as one group.

KERNEL reduce_rows(MEMORY(out), INPUT) {
    local Sum sums[TEAMS];
    BEGIN;
    Sum total = chunk_total(in, sums);
    if (MEMBER == 0) *AT(finish_type, out) = finish(total);
    END;
}

KERNEL reduce_totals(MEMORY(totals), uint count, MEMORY(out), INPUT) {
    local Sum sums[TEAMS];
    BEGIN;
    Sum total = chunks_total(in, sums, AT(Sum, totals), count);
    if (MEMBER == 0) *AT(finish_type, out) = finish(total);
    END;
}
