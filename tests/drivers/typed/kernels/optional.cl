#ifdef cl_none_such
kernel void special(int a) {}
#endif
kernel void plain(global int *x) { *x = SIZE; }
