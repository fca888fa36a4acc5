// Structs that only this file declares.
#ifndef MASS
#define MASS float
#endif
#define SLOTS (2 + 1)

typedef struct body body_t;
enum phase { SOLID, LIQUID };
struct link { short to; long weight; };

struct body {
    signed char tag;
    float3 position;
    MASS mass;
    bool alive;
    struct link links[SLOTS];
    struct { uchar r, g; } colour;
    union { int bits; double value; };
    enum phase type;
    int grid[2][3] __attribute__((aligned(32)));
#ifdef MORE
    long more[4];
#endif
};

#ifdef PACKED
#pragma pack(1)
#endif
typedef struct { uchar step; int by; } params_t;

kernel void advance(params_t params, global body_t *bodies, constant struct link *link) {
    global body_t *b = bodies + get_global_id(0);
    b->tag += params.step;
    b->position.z += params.by;
    b->mass *= 2;
    b->alive = true;
    b->links[2] = *link;
    b->colour.g = 9;
    b->value = 0.5;
    b->type = LIQUID;
    b->grid[1][2] = sizeof(body_t);
}
