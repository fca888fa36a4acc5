// The step from each element to the next. The last one has no next, and that is the mistake which
// the example `fault` is there to catch.
kernel void differences(global const int *values, global int *steps) {
    size_t i = get_global_id(0);
    steps[i] = values[i + 1] - values[i];
}
