// Each macro makes the device see something other than what is read without it.
#ifdef OTHER_TYPEDEF
typedef int real;
#else
typedef float real;
#endif

#ifndef ELEMENT
#define ELEMENT uint
#endif
#ifndef SPACE
#define SPACE global const
#endif
#ifndef SIZES
#define SIZES int width, int height
#endif
#ifndef LENGTH
#define LENGTH 2
#endif

#ifndef ABSENT
kernel void shift(global real *out, SPACE ELEMENT *in, global char (*rows)[LENGTH], SIZES) {}
#endif
kernel void steady(int unused) {
#ifdef BROKEN
    undeclared = 1;
#endif
}
