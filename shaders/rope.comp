#version 450
// x * cos + (x R) * sin, over rows of `walk.option` elements. The walk's operands are cos and sin.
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
        component(partner, from.x), component(partner, from.y), component(partner, from.z), component(partner, from.w));
#endif
    return sign(entry) * partner;
}

void main() {
    ivec4 at[ITEMS];
    Pack own[ITEMS], partner[ITEMS], entry[ITEMS], c[ITEMS], s[ITEMS];
    [[unroll]] for (int i = 0; i < ITEMS; i++) at[i] = locate(element_of(i));
    [[unroll]] for (int i = 0; i < ITEMS; i++) {
        int element = min(element_of(i), walk.count - WIDTH);
        int column = remainder(element, walk.option);
        entry[i] = rotation[quotient(column, WIDTH)];
        own[i] = x[quotient(element, WIDTH)];
        c[i] = cosines[quotient(at[i].x, WIDTH)];
        s[i] = sines[quotient(at[i].y, WIDTH)];
        partner[i] = x[quotient(element - column + int(abs(component(entry[i], 0))) - 1, WIDTH)];
    }
    ivec4 inner = walk.strides[0];
    [[unroll]] for (int i = 0; i < ITEMS; i++) {
        if (element_of(i) < walk.count) {
            result[quotient(element_of(i), WIDTH)] = own[i] * spread(c[i], at[i].x, inner.x)
                + rotated(partner[i], entry[i]) * spread(s[i], at[i].y, inner.y);
        }
    }
}
