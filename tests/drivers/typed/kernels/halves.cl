kernel void measure(global Sample *sample, global uint *out) {
    out[0] = sizeof(Sample);
    out[1] = (global char *)&sample->level - (global char *)sample;
    out[2] = sample->precise + sample->color.w + sample->level[1];
}
