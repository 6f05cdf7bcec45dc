#version 450
// One OPERATION over ARITY operands that broadcast. The result is contiguous.
#include "dispatch.glsl"
#include "walk.glsl"
#include "sine.glsl"

layout(binding = 1, std430) buffer Result { Pack result[]; };
layout(binding = 2, std430) readonly buffer First { Pack first[]; };
layout(binding = 3, std430) readonly buffer Second { Pack second[]; };
layout(binding = 4, std430) readonly buffer Third { Pack third[]; };

Pack op_add(Pack a, Pack b, Pack c) { return a + b; }
Pack op_sub(Pack a, Pack b, Pack c) { return a - b; }
Pack op_mul(Pack a, Pack b, Pack c) { return a * b; }
Pack op_div(Pack a, Pack b, Pack c) { return a / b; }
Pack op_fma(Pack a, Pack b, Pack c) { return fma(a, b, c); }
Pack op_sin(Pack a, Pack b, Pack c) { return sine(a, 0u); }
Pack op_cos(Pack a, Pack b, Pack c) { return sine(a, 1u); }
Pack op_silu(Pack a, Pack b, Pack c) { return a / (1.0 + exp(-walk.alpha * a)); }

void main() {
    if (!start_walk()) return;
    Pack a[ITEMS], b[ITEMS], c[ITEMS];
    [[unroll]] for (int i = 0; i < ITEMS; i++) {
        a[i] = first[quotient(places[i].x, WIDTH)];
        b[i] = ARITY > 1 ? second[quotient(places[i].y, WIDTH)] : Pack(0.0);
        c[i] = ARITY > 2 ? third[quotient(places[i].z, WIDTH)] : Pack(0.0);
    }
    ivec4 inner = walk.strides[0];
    [[unroll]] for (int i = 0; i < ITEMS; i++) {
        if (live[i]) {
            result[quotient(elements[i], WIDTH)] = OPERATION(
                spread(a[i], places[i].x, inner.x),
                spread(b[i], places[i].y, inner.y),
                spread(c[i], places[i].z, inner.z));
        }
    }
}
