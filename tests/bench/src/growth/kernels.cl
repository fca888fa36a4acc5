// The result tells how many of these ran, and in which order.
kernel void fold(global uint *x, uint term) {
    x[0] = x[0] * 3 + term;
}

// Without `to` it is only a reader, so that thousands of them need no buffers of their own.
kernel void peek(global const uint *from, global uint *to) {
    if (to)
        to[0] = from[0];
}

// Adds 1, slowly: the compiler cannot know that a xorshift never reaches 0.
kernel void stall(global uint *x, uint steps) {
    uint value = 1;
    while (steps--) {
        value ^= value << 13;
        value ^= value >> 17;
        value ^= value << 5;
    }
    x[0] += value != 0;
}
