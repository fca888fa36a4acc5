// As little as there can be to compile, so that the cache's own time shows.
kernel void clear(global uint *x) {
    x[0] = 0;
}
