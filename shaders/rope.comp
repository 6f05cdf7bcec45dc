#version 450
// x * cos + (x R) * sin, over rows of `walk.columns` elements. The walk's operands are cos and sin.
// R is a signed permutation: entry j of `rotation` is the column that j takes, counted from 1, with its sign.
// With WIDTH 4, the four columns of a pack come from one pack.
#include "dispatch.glsl"
#include "walk.glsl"

layout(binding = 1, std430) buffer Result { Pack result[]; };
layout(binding = 2, std430) readonly buffer X { Pack x[]; };
layout(binding = 3, std430) readonly buffer Cosines { Pack cosines[]; };
layout(binding = 4, std430) readonly buffer Sines { Pack sines[]; };
layout(binding = 5, std430) readonly buffer Rotation { Pack rotation[]; };

Pack rotated(Pack partner, Pack entry) {
#if WIDTH == 4
    ivec4 from = ivec4(abs(entry)) - 1;
    partner = vec4(
        component(partner, from.x), component(partner, from.y),
        component(partner, from.z), component(partner, from.w));
#endif
    return sign(entry) * partner;
}

// In paired tables one entry serves two neighbouring columns, and places count as if it stood twice.
Pack from_table(Pack pack, int at, int stride) {
#if WIDTH == 4
    if (walk.paired != 0) return (at & 4) == 0 ? pack.xxyy : pack.zzww;
#endif
    return spread(pack, at, stride);
}

void main() {
    if (!start_walk()) return;
    // A span is a whole number of rows, so all of a thread's packs are in one column.
    int column = remainder(elements[0], walk.columns);
    Pack entry = rotation[quotient(column, WIDTH)];
    int to_partner = int(abs(component(entry, 0))) - 1 - column;
    Pack own[ITEMS], partner[ITEMS], c[ITEMS], s[ITEMS];
    [[unroll]] for (int i = 0; i < ITEMS; i++) {
        own[i] = x[quotient(elements[i], WIDTH)];
        c[i] = cosines[quotient(places[i].x >> walk.paired, WIDTH)];
        s[i] = sines[quotient(places[i].y >> walk.paired, WIDTH)];
    }
    [[unroll]] for (int i = 0; i < ITEMS; i++) partner[i] = x[quotient(elements[i] + to_partner, WIDTH)];
    ivec4 inner = walk.strides[0];
    [[unroll]] for (int i = 0; i < ITEMS; i++) {
        if (live[i]) {
            result[quotient(elements[i], WIDTH)] = own[i] * from_table(c[i], places[i].x, inner.x)
                + rotated(partner[i], entry) * from_table(s[i], places[i].y, inner.y);
        }
    }
}
