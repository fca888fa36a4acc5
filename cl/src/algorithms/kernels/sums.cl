// Sums over a team and over a group. A sum is what `join` makes of values in their order, from `identity()`.

typedef identity_type Sum;

#define WORDS ((sizeof(Sum) + 3) / 4)
typedef union { Sum sum; uint words[WORDS]; } Words;

INLINE Words words_of(Sum sum) {
    Words both;
    both.words[WORDS - 1] = 0;
    both.sum = sum;
    return both;
}

INLINE Sum sum_from(Sum own, uint lane) {
    Words both = words_of(own);
    UNROLL for (uint w = 0; w < WORDS; w++) both.words[w] = word_from(both.words[w], lane);
    return both.sum;
}

// The first `distance` lanes get a value of no meaning.
INLINE Sum sum_from_before(Sum own, uint distance) {
    Words both = words_of(own);
    UNROLL for (uint w = 0; w < WORDS; w++) both.words[w] = word_from_before(both.words[w], distance);
    return both.sum;
}

// The sum of the lanes up to and with this one.
INLINE Sum team_scan(private Input *in, Sum own) {
    UNROLL for (uint distance = 1; distance < LANES; distance *= 2) {
        Sum other = sum_from_before(own, distance);
        if (LANE >= distance) own = join(other, own);
    }
    return own;
}

INLINE Sum team_total(private Input *in, Sum own) {
    return sum_from(team_scan(in, own), LANES - 1);
}

// `*running` and the lanes before this one. The whole team is then added to `*running`.
INLINE Sum lanes_before(private Input *in, Sum own, private Sum *running) {
    Sum through = join(*running, team_scan(in, own)), before = sum_from_before(through, 1);
    if (LANE == 0) before = *running;
    *running = sum_from(through, LANES - 1);
    return before;
}

// The sum of the teams before this one, given each one's own. `sums` has room for TEAMS, and is free again after
// the next barrier.
INLINE Sum teams_before(private Input *in, local Sum *sums, Sum own, private Sum *total) {
    Sum before = identity();
#if TEAMS == 1
    *total = own;
#elif LANES > 1
    if (LANE == 0) sums[TEAM] = own;
    barrier(CLK_LOCAL_MEM_FENCE);
    *total = before;
    UNROLL for (uint team = 0; team < TEAMS; team++) {
        if (team == TEAM) before = *total;
        *total = join(*total, sums[team]);
    }
#else
    sums[TEAM] = own;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint distance = 1; distance < TEAMS; distance *= 2) {
        if (TEAM >= distance) own = join(sums[TEAM - distance], own);
        barrier(CLK_LOCAL_MEM_FENCE);
        sums[TEAM] = own;
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    if (TEAM != 0) before = sums[TEAM - 1];
    *total = sums[TEAMS - 1];
#endif
    return before;
}

// The sum of the members before this one.
INLINE Sum members_before(private Input *in, local Sum *sums, Sum own, private Sum *total) {
    Sum team = identity(), in_team = lanes_before(in, own, &team);
    Sum before = teams_before(in, sums, team, total);
    return join(before, in_team);
}
