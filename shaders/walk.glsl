// A walk visits every index of a shape, and follows up to four strided operands through it.
// A thread takes ITEMS packs that differ only along the outermost axis. So it divides for just one of them,
// and has them all in flight at once.

const int MAX_RANK = 6;
const int ITEMS = WIDTH == 4 ? 2 : 4;

layout(binding = 0, std140) uniform Parameters {
    int rank;
    int count;
    int span;                   // from one of a thread's elements to the next
    int columns;                // Rope's
    int paired;                 // Rope's
    float alpha;                // SiLU's
    ivec4 offsets;              // a component for each operand
    ivec4 leap;                 // how far the operands move in a span
    ivec4 strides[MAX_RANK];    // innermost axis first
    ivec4 extents[MAX_RANK];    // in x
} walk;

// Where each operand holds an element.
ivec4 locate(int element) {
    ivec4 at = walk.offsets;
    [[unroll]] for (int axis = 0; axis < MAX_RANK; axis++) {
        if (axis < walk.rank) {
            int outer = 0;
            if (axis + 1 < walk.rank) outer = quotient(element, walk.extents[axis].x);
            at += (element - outer * walk.extents[axis].x) * walk.strides[axis];
            element = outer;
        }
    }
    return at;
}

int elements[ITEMS];
ivec4 places[ITEMS];
bool live[ITEMS];

// Finds this thread's packs, if it has any. One past the end repeats the first, so that loads need no branch.
bool start_walk() {
    int first = (group_index() * THREADS + thread_index()) * WIDTH;
    ivec4 at = locate(first);
    int left = walk.count - first;
    [[unroll]] for (int i = 0; i < ITEMS; i++) {
        live[i] = left > 0;
        left = max(left - walk.span, 0);
        int leaps = live[i] ? i : 0;
        elements[i] = first + leaps * walk.span;
        places[i] = at + leaps * walk.leap;
    }
    return first < walk.span;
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
