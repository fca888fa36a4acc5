#ifdef cl_none_such
kernel void special(int a) {}
#endif
kernel void plain(global int *x) { *x = SIZE; }
kernel void turn(global uint *x) { *x = (*x << 7) | (*x >> 25); }
#ifdef BROKEN
real broken(real x) { return *x; }
#endif
