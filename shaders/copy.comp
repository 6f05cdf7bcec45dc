#version 450
// Any strided copy. Operand x of the walk is the source, and y the target.
#include "dispatch.glsl"
#include "walk.glsl"

layout(binding = 1, std430) buffer Target { Pack target[]; };
layout(binding = 2, std430) readonly buffer Source { Pack source[]; };

#ifdef TILED
// The target is contiguous along axis 0 and the source along axis 1. A tile turns in shared memory,
// so that both are accessed in whole lines. Its odd pitch spreads a column over the banks.
const int TILE = 64;
const int PITCH = TILE + 1;
const int LINES = THREADS / TILE;
shared float tile[TILE * PITCH];

void main() {
    ivec2 extent = ivec2(walk.extents[0].x, walk.extents[1].x);
    ivec2 tiles = (extent + TILE - 1) / TILE;
    int plane = quotient(group_index(), tiles.x * tiles.y);
    if (plane * extent.x * extent.y >= walk.count) return;
    int within = group_index() - plane * tiles.x * tiles.y;
    ivec2 corner = ivec2(remainder(within, tiles.x), quotient(within, tiles.x)) * TILE;
    ivec4 at = locate(plane * extent.x * extent.y) + corner.x * walk.strides[0] + corner.y * walk.strides[1];
    ivec2 last = extent - corner - 1;
    int along = remainder(thread_index(), TILE);
    int line = quotient(thread_index(), TILE);

    float held[TILE / LINES];
    [[unroll]] for (int i = 0; i < TILE / LINES; i++) {
        held[i] = source[at.x + min(line + i * LINES, last.x) * walk.strides[0].x + min(along, last.y)];
    }
    [[unroll]] for (int i = 0; i < TILE / LINES; i++) {
        tile[(line + i * LINES) * PITCH + along] = held[i];
    }
    barrier();
    [[unroll]] for (int i = 0; i < TILE / LINES; i++) {
        int across = line + i * LINES;
        if (max(along - last.x, across - last.y) <= 0) {
            target[at.y + across * walk.strides[1].y + along] = tile[along * PITCH + across];
        }
    }
}
#else
void main() {
    ivec4 at[ITEMS];
    Pack held[ITEMS];
    [[unroll]] for (int i = 0; i < ITEMS; i++) at[i] = locate(element_of(i));
    [[unroll]] for (int i = 0; i < ITEMS; i++) held[i] = source[quotient(at[i].x, WIDTH)];
    [[unroll]] for (int i = 0; i < ITEMS; i++) {
        if (element_of(i) < walk.count) {
            target[quotient(at[i].y, WIDTH)] = spread(held[i], at[i].x, walk.strides[0].x);
        }
    }
}
#endif
