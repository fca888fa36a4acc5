// A stable sort by one digit after another, from the lowest. Keys are bits, in the order that they have once
// `flip` is applied. With FLOATS, the other bits of one whose sign is set are flipped too.
//
// With LOOKS_BACK, one launch counts the digits of all passes, and `table` is zero before it: a row of counters for
// each pass, one with the passes' tickets, and one for each tile. Otherwise each pass has its own count, and `table`
// has a row for each chunk.

typedef key_type Key;
#define DIGITS (1 << BITS)
#define SIGN ((Key)((Key)1 << (8 * sizeof(Key) - 1)))

#ifdef value
typedef value_type Value;
#define PAIRED(text) text
#define VALUES_IN_PLACE MEMORY(values),
#define VALUES_TO_MOVE MEMORY(values), MEMORY(moved),
#else
typedef Key Value;
#define PAIRED(text)
#define VALUES_IN_PLACE
#define VALUES_TO_MOVE
#endif

INLINE Key flip_negative(Key key) {
    return FLOATS && (key & SIGN) ? key ^ (Key)~SIGN : key;
}

INLINE uint digit_of(Key key, Key flip, uint shift) {
    return (uint)((Key)(flip_negative(key) ^ flip) >> shift) % DIGITS;
}

#if GROUP == 1
KERNEL count_digits(MEMORY(table), ulong flip, uint shift, INPUT) {
    BEGIN;
    CHUNK;
    Index counts[DIGITS] = {0};
    FOR_RANGE(start, end, counts[digit_of(row.s0, flip, shift)]++)
    for (uint digit = 0; digit < DIGITS; digit++) AT(Index, table)[get_group_id(0) * DIGITS + digit] = counts[digit];
}

KERNEL move_keys(MEMORY(sorted), VALUES_TO_MOVE MEMORY(table), ulong flip, uint shift, INPUT) {
    BEGIN;
    CHUNK;
    Index next[DIGITS], before = 0;
    for (uint digit = 0; digit < DIGITS; digit++) {
        for (uint group = 0; group < get_num_groups(0); group++) {
            if (group == get_group_id(0)) next[digit] = before;
            before += AT(Index, table)[group * DIGITS + digit];
        }
    }
    for (size_t i = start; i < end; i++) {
        Key key = in->s0[i];
        Index at = next[digit_of(key, flip, shift)]++;
        if (at < in->len) {
            AT(Key, sorted)[at] = key;
            PAIRED(AT(Value, moved)[at] = AT(Value, values)[i];)
        }
    }
}
#else
#define COUNTED (LOOKS_BACK ? PASSES : 1)

// A chunk has fewer than 2^32 keys.
KERNEL count_digits(MEMORY(table), ulong flip, uint shift, INPUT) {
    local uint counts[COUNTED * DIGITS];
    BEGIN;
    CHUNK;
    for (uint at = MEMBER; at < COUNTED * DIGITS; at += GROUP) counts[at] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
#define COUNT \
    UNROLL for (uint pass = 0; pass < COUNTED; pass++) \
        atomic_inc(counts + pass * DIGITS + digit_of(row.s0, flip, LOOKS_BACK ? pass * BITS : shift))
    for (; start < end; start += TILE) FOR_ROWS(start, COUNT)
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint at = MEMBER; at < COUNTED * DIGITS; at += GROUP) {
        if (LOOKS_BACK) add_to_counter(AT(Index, table) + at, sizeof(Index), counts[at]);
        else AT(Index, table)[get_group_id(0) * DIGITS + at] = counts[at];
    }
}

// The teams' counters, and once they have been used the tile in its new order.
#define PITCH (DIGITS + (LANES == 1))
typedef union {
    uint counters[TEAMS * PITCH];
    Key keys[TILE];
    Value values[TILE];
} Stage;

// The place in a tile of this work-item's `k`th key.
#define PLACE(k) (TEAM * ITEMS * LANES + LANE + (k) * LANES)

// The lanes whose `digit` is this one's.
INLINE uint peers_of(uint digit) {
    uint peers = ~0u >> (32 - LANES);
#if PTX
    UNROLL for (uint bit = 0; bit < BITS; bit++) {
        uint alike;
        asm volatile("{ .reg .pred p; and.b32 %0, %1, %2; setp.ne.u32 p, %0, 0; vote.sync.ballot.b32 %0, p, -1; @!p not.b32 %0, %0; }"
            : "=r"(alike) : "r"(digit), "r"(1u << bit));
        peers &= alike;
    }
#else
    UNROLL for (uint bit = 0; LANES > 1 && bit < BITS; bit++) {
        uint is_set = digit >> bit & 1;
        peers &= vote(is_set) ^ (is_set - 1);
    }
#endif
    return peers;
}

// Finds the place of each key once the tile is sorted by a digit. Gives where the digit MEMBER starts, and how many
// keys have it. It ends with a barrier, and needs one since the last use of `stage`.
INLINE uint2 rank_keys(private Input *in, local Stage *stage, local Sum *sums, private const Key *keys,
                       private uint *ranks, Key flip, uint shift) {
#define OWN(digit) stage->counters[TEAM * PITCH + (digit)]
    UNROLL for (uint digit = 0; digit < DIGITS; digit += LANES) OWN(digit + LANE) = 0;
    team_barrier();
    UNROLL for (uint k = 0; k < ITEMS; k++) {
        uint digit = digit_of(keys[k], flip, shift);
        uint peers = peers_of(digit);
        ranks[k] = OWN(digit) + popcount(peers & ((1u << LANE) - 1));
        team_barrier();
        if (peers >> LANE == 1) OWN(digit) = ranks[k] + 1;
        team_barrier();
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    // Each member scans its share of the counters, which are in the order of digits and then of teams.
#define SHARE (DIGITS / LANES)
#define SHARED(n) stage->counters[(MEMBER * SHARE + n) % TEAMS * PITCH + (MEMBER * SHARE + n) / TEAMS]
    uint counts[SHARE], own = 0;
    UNROLL for (uint n = 0; n < SHARE; n++) own += counts[n] = SHARED(n);
    Sum total;
    uint before = members_before(in, sums, own, &total);
    UNROLL for (uint n = 0; n < SHARE; n++) {
        SHARED(n) = before;
        before += counts[n];
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    uint digit = min(MEMBER, DIGITS - 1u), first = stage->counters[digit];
    uint end = digit + 1 < DIGITS ? stage->counters[digit + 1] : TILE;
    UNROLL for (uint k = 0; k < ITEMS; k++) ranks[k] += OWN(digit_of(keys[k], flip, shift));
    barrier(CLK_LOCAL_MEM_FENCE);
    return (uint2)(first, end - first);
}

// Past the input come keys that sort last.
INLINE void load_keys(private Input *in, Index start, private Key *keys, Key flip) {
    global const Key *own = in->s0 + start + PLACE(0);
    if (start + TILE <= in->len) {
        UNROLL for (uint k = 0; k < ITEMS; k++) keys[k] = own[k * LANES];
    } else {
        UNROLL for (uint k = 0; k < ITEMS; k++) keys[k] = start + PLACE(k) < in->len ? own[k * LANES] : flip_negative(~flip);
    }
}

INLINE void load_values(private Input *in, global const Value *all, Index start, private Value *values) {
    global const Value *own = all + start + PLACE(0);
    if (start + TILE <= in->len) {
        UNROLL for (uint k = 0; k < ITEMS; k++) values[k] = own[k * LANES];
    } else {
        UNROLL for (uint k = 0; k < ITEMS; k++) values[k] = all[min(start + PLACE(k), in->len - 1)];
    }
}

// All passes over one tile.
KERNEL sort_tile(MEMORY(sorted), VALUES_IN_PLACE ulong flip, uint bits, INPUT) {
    local Stage stage;
    local Sum sums[TEAMS];
    BEGIN;
    Key keys[ITEMS];
    uint ranks[ITEMS];
    load_keys(in, 0, keys, flip);
#ifdef value
    Value values[ITEMS];
    load_values(in, AT(Value, values), 0, values);
    barrier(CLK_GLOBAL_MEM_FENCE);
#endif
    for (uint shift = 0; shift < bits; shift += BITS) {
        rank_keys(in, &stage, sums, keys, ranks, flip, shift);
#define EXCHANGE(what) \
        UNROLL for (uint k = 0; k < ITEMS; k++) stage.what[ranks[k]] = what[k]; \
        barrier(CLK_LOCAL_MEM_FENCE); \
        UNROLL for (uint k = 0; k < ITEMS; k++) what[k] = stage.what[PLACE(k)]; \
        barrier(CLK_LOCAL_MEM_FENCE);
        EXCHANGE(keys)
        PAIRED(EXCHANGE(values))
    }
    UNROLL for (uint k = 0; k < ITEMS; k++) {
        if (PLACE(k) < in->len) {
            AT(Key, sorted)[PLACE(k)] = keys[k];
            PAIRED(AT(Value, values)[PLACE(k)] = values[k];)
        }
    }
}

// The top two bits of a tile's counter say whether it is for the tile alone or also for all before. They move on
// with each pass, so that what the last one has left means neither.
#define KIND_SHIFT (8 * sizeof(Index) - 2)
#define KIND(pass, is_whole) ((Index)(2 * (pass) + 1 + (is_whole)) << KIND_SHIFT)
#define COUNT_MASK (((Index)1 << KIND_SHIFT) - 1)

// How many keys with the digit MEMBER the tiles before this one have.
INLINE Index look_back(volatile global Index *states, Index tile, uint pass) {
    Index before = 0;
    while (tile != 0) {
        Index state = states[(tile - 1) * DIGITS], kind = state & ~COUNT_MASK;
        if (kind == KIND(pass, 1)) return before + (state & COUNT_MASK);
        if (kind == KIND(pass, 0)) {
            before += state & COUNT_MASK;
            tile--;
        }
    }
    return before;
}

KERNEL move_keys(MEMORY(sorted), VALUES_TO_MOVE MEMORY(table), ulong flip, uint shift, INPUT) {
    local Stage stage;
    local Sum sums[TEAMS];
    // What to add to a key's place in the sorted tile, by its digit.
    local Index offsets[DIGITS];
    local uint ticket;
    BEGIN;
    global Index *counts = AT(Index, table);
    Index in_all = 0, next = 0, total;
#if LOOKS_BACK
    uint pass = shift / BITS;
    if (MEMBER < DIGITS) in_all = counts[pass * DIGITS + MEMBER];
    Index tile = take_ticket(counts + PASSES * DIGITS + pass, &ticket), start = tile * TILE;
    volatile global Index *states = counts + (PASSES + 1) * DIGITS + MEMBER;
    next = members_before(in, sums, in_all, &total);
    if (start < in->len) {
#else
    CHUNK;
    for (uint group = 0; MEMBER < DIGITS && group < get_num_groups(0); group++) {
        if (group == get_group_id(0)) next = in_all;
        in_all += counts[group * DIGITS + MEMBER];
    }
    next += members_before(in, sums, in_all, &total);
    for (; start < end; start += TILE) {
#endif
        Key keys[ITEMS];
        uint ranks[ITEMS];
        load_keys(in, start, keys, flip);
        uint2 span = rank_keys(in, &stage, sums, keys, ranks, flip, shift);
#if LOOKS_BACK
        if (MEMBER < DIGITS) states[tile * DIGITS] = KIND(pass, 0) | span.y;
#endif
        UNROLL for (uint k = 0; k < ITEMS; k++) stage.keys[ranks[k]] = keys[k];
#ifdef value
        Value values[ITEMS];
        load_values(in, AT(Value, values), start, values);
#endif
        if (MEMBER < DIGITS) {
#if LOOKS_BACK
            Index before = look_back(states, tile, pass);
            states[tile * DIGITS] = KIND(pass, 1) | ((before + span.y) & COUNT_MASK);
            next += before;
#endif
            offsets[MEMBER] = next - span.x;
            next += span.y;
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        // Four digits take one register, where their targets would take four.
        uint digits[(ITEMS + 3) / 4] = {0};
        UNROLL for (uint k = 0; k < ITEMS; k++) {
            Key key = stage.keys[k * GROUP + MEMBER];
            Index target = offsets[digit_of(key, flip, shift)] + k * GROUP + MEMBER;
            if (target < in->len) AT(Key, sorted)[target] = key;
            digits[k / 4] |= digit_of(key, flip, shift) << k % 4 * 8;
        }
#ifdef value
#if PTX
        // Keeps the compiler from unpacking them again.
        UNROLL for (uint k = 0; k < (ITEMS + 3) / 4; k++) asm volatile("" : "+r"(digits[k]));
#endif
        barrier(CLK_LOCAL_MEM_FENCE);
        UNROLL for (uint k = 0; k < ITEMS; k++) stage.values[ranks[k]] = values[k];
        barrier(CLK_LOCAL_MEM_FENCE);
        UNROLL for (uint k = 0; k < ITEMS; k++) {
            Index target = offsets[digits[k / 4] >> k % 4 * 8 & 255] + k * GROUP + MEMBER;
            if (target < in->len) AT(Value, moved)[target] = stage.values[k * GROUP + MEMBER];
        }
#endif
        if (!LOOKS_BACK) barrier(CLK_LOCAL_MEM_FENCE);
    }
}
#endif
