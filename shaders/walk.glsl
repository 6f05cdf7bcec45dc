// A walk visits every index of a shape, and follows up to four strided operands through it.

const int MAX_RANK = 6;
#ifndef ITEMS
#define ITEMS 4
#endif

layout(binding = 0, std140) uniform Parameters {
    int rank;
    int count;
    int option;                 // the kernel's own
    float factor;               // the kernel's own
    ivec4 offsets;              // a component for each operand
    ivec4 strides[MAX_RANK];    // innermost axis first
    ivec4 extents[MAX_RANK];    // in x
} walk;

// The first element of one of this thread's packs.
int element_of(int item) {
    return ((group_index() * ITEMS + item) * THREADS + thread_index()) * WIDTH;
}

// Where each operand holds an element. Past the end this gives the last pack, so loads need no branch.
ivec4 locate(int element) {
    int rest = min(element, walk.count - WIDTH);
    ivec4 at = walk.offsets;
    [[unroll]] for (int axis = 0; axis < MAX_RANK; axis++) {
        if (axis < walk.rank) {
            int outer = 0;
            if (axis + 1 < walk.rank) outer = quotient(rest, walk.extents[axis].x);
            at += (rest - outer * walk.extents[axis].x) * walk.strides[axis];
            rest = outer;
        }
    }
    return at;
}

#if WIDTH == 4
float component(vec4 pack, int at) {
    vec2 pair = (at & 2) == 0 ? pack.xy : pack.zw;
    return (at & 1) == 0 ? pair.x : pair.y;
}

// An operand that is broadcast along the innermost axis gives one value to the whole pack.
vec4 spread(vec4 pack, int at, int stride) {
    return mix(pack, vec4(component(pack, at)), bvec4(stride == 0));
}
#else
float component(float pack, int at) {
    return pack;
}

float spread(float pack, int at, int stride) {
    return pack;
}
#endif
