#define OFFSET(field) (uint)((global char *)&body->field - (global char *)body)

kernel void measure(global Body *body, global uint *out) {
    uint facts[] = {
        sizeof(Body), __alignof__(Body), sizeof(Tag), __alignof__(Tag),
        OFFSET(flag), OFFSET(code), OFFSET(count), OFFSET(id), OFFSET(position), OFFSET(tags),
        OFFSET(grid), OFFSET(color), OFFSET(_padding), OFFSET(wide),
    };
    for (int i = 0; i < 14; i++) out[i] = facts[i];
}

kernel void retag(global struct Body *bodies, Tag tag) {
    global Body *body = bodies + get_global_id(0);
    body->tags[1] = tag;
    body->position.z += body->grid[1][2];
}
