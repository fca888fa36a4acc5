// What the work-items of a team do together. All of them call each function.

#if LANES == 1
INLINE uint word_from(uint word, uint lane) { return word; }
INLINE uint word_from_before(uint word, uint distance) { return word; }
INLINE uint vote(int is_true) { return is_true != 0; }
INLINE void team_barrier(void) {}
#elif PTX
INLINE uint word_from(uint word, uint lane) {
    asm volatile("shfl.sync.idx.b32 %0, %0, %1, 31, -1;" : "+r"(word) : "r"(lane));
    return word;
}
INLINE uint word_from_before(uint word, uint distance) {
    uint result;
    asm volatile("shfl.sync.up.b32 %0, %1, %2, 0, -1;" : "=r"(result) : "r"(word), "r"(distance));
    return result;
}
INLINE uint vote(int is_true) {
    uint lanes;
    asm volatile("{ .reg .pred p; setp.ne.u32 p, %1, 0; vote.sync.ballot.b32 %0, p, -1; }" : "=r"(lanes) : "r"(is_true));
    return lanes;
}
INLINE void team_barrier(void) { asm volatile("bar.warp.sync -1;" ::: "memory"); }
#else
INLINE uint word_from(uint word, uint lane) { return intel_sub_group_shuffle(word, lane); }
INLINE uint word_from_before(uint word, uint distance) { return word_from(word, sub_sat(LANE, distance)); }
INLINE uint vote(int is_true) { return sub_group_reduce_add(is_true ? 1u << LANE : 0u); }
INLINE void team_barrier(void) { sub_group_barrier(CLK_LOCAL_MEM_FENCE); }
#endif
