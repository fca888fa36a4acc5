kernel void add(Step step, global float *x) {
    x[step.at] += step.by;
}
