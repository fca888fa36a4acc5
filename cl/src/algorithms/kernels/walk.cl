// How a group learns the sum of all rows before its tile.
//
// With LOOKS_BACK it has one tile, and `state` is zero at first: a ticket counter, then a place for each tile to
// publish its sum. Otherwise it has a chunk, and `state` is what `total_chunks` wrote.

typedef struct {
    Index start, end;
    // The sum of all before `start`.
    Sum before;
    int is_last;
} Walk;

typedef struct {
    Sum sums[TEAMS], before;
    uint ticket;
} Shared;

#if LOOKS_BACK
// Each word of a sum is published together with one of these, so no fence is needed.
#define OWN_SUM 1
#define WHOLE_SUM 2

INLINE void publish(volatile global ulong *states, Index tile, uint kind, Sum sum) {
    Words both = words_of(sum);
    UNROLL for (uint w = 0; w < WORDS; w++) states[tile * WORDS + w] = upsample(kind, both.words[w]);
}

// Waits for the sums of the LANES tiles before `end`, and gives the lanes that have a whole one.
INLINE uint read_window(private Input *in, volatile global ulong *states, Index end, private Sum *sum) {
    Words both = words_of(identity());
    uint kind = WHOLE_SUM;
    do {
        if (end + LANE >= LANES) {
            kind = OWN_SUM | WHOLE_SUM;
            UNROLL for (uint w = 0; w < WORDS; w++) {
                ulong state = states[(end + LANE - LANES) * WORDS + w];
                both.words[w] = (uint)state;
                kind &= (uint)(state >> 32);
            }
        }
    } while (vote(kind == 0));
    *sum = both.sum;
    return vote(kind == WHOLE_SUM);
}

INLINE Sum look_back(private Input *in, volatile global ulong *states, Index tile) {
    Sum before = identity(), sum;
    Index end = tile;
#if IS_EXACT
    for (uint whole = 0; whole == 0; end -= LANES) {
        whole = read_window(in, states, end, &sum);
        if (whole >> LANE > 1) sum = identity();
        before = join(team_total(in, sum), before);
    }
#else
    // Adding tile after tile gives the same bits, whichever whole sum it starts from.
    uint whole;
    while ((whole = read_window(in, states, end, &sum)) == 0) end -= LANES;
    for (;;) {
        uint next = 32 - clz(whole);
        if (whole != 0) before = sum_from(sum, next - 1);
        UNROLL for (uint lane = 0; lane < LANES; lane++) {
            Sum own = sum_from(sum, lane);
            if (lane >= next) before = join(before, own);
        }
        if (end == tile) break;
        end += LANES;
        whole = read_window(in, states, end, &sum);
    }
#endif
    return before;
}

// A single group does without `state`.
INLINE Walk begin_walk(private Input *in, global uchar *state, local Shared *shared) {
    Index groups = get_num_groups(0), tile = groups == 1 ? 0 : take_ticket(state, &shared->ticket);
    return (Walk){tile * TILE, tile * TILE, identity(), tile + 1 == groups};
}

#define FOR_TILES(walk) for (int is_first = 1; is_first; is_first = 0)
#else
INLINE Walk begin_walk(private Input *in, global uchar *state, local Shared *shared) {
    CHUNK;
    Sum before = chunks_total(in, shared->sums, (global const Sum *)state, get_group_id(0));
    barrier(CLK_LOCAL_MEM_FENCE);
    return (Walk){start, end, before, get_group_id(0) + 1 == get_num_groups(0)};
}

#define FOR_TILES(walk) for (; walk.start < walk.end; walk.start += TILE)
#endif

// Tells the later tiles the sum of this one, as early as it is known.
INLINE void announce_tile(private Walk *walk, global uchar *state, Sum total) {
#if LOOKS_BACK
    if (MEMBER == 0 && !walk->is_last) publish((global ulong *)state + 1, walk->start / TILE, OWN_SUM, total);
#endif
}

// The sum of all before the tile, which is then added to the walk. It has a barrier.
INLINE Sum pass_tile(private Input *in, private Walk *walk, global uchar *state, local Shared *shared, Sum total) {
#if LOOKS_BACK
    if (TEAM == 0) {
        Sum before = look_back(in, (global ulong *)state + 1, walk->start / TILE);
        if (LANE == 0 && !walk->is_last) publish((global ulong *)state + 1, walk->start / TILE, WHOLE_SUM, join(before, total));
        if (LANE == 0) shared->before = before;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    Sum before = shared->before;
#else
    barrier(CLK_LOCAL_MEM_FENCE);
    Sum before = walk->before;
#endif
    walk->before = join(before, total);
    return before;
}
