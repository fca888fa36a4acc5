struct line { float slope, offset; };
typedef struct line line_t;

kernel void evaluate(line_t line, constant struct line *next, global ELEMENT *x, global float *pairs) {
    *x = next->slope * (line.slope * *x + line.offset) + next->offset;
    pairs[1] = *x;
}
