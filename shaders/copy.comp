#version 450
// Any strided copy. Operand x of the walk is the source, and y the target.
#include "dispatch.glsl"
#include "walk.glsl"

layout(binding = 1, std430) buffer Target { Pack target[]; };
layout(binding = 2, std430) readonly buffer Source { Pack source[]; };

#ifdef TILED
// The target is contiguous along axis 0 and the source along axis 1. A workgroup turns one tile,
// so that both are accessed in whole lines.
const ivec2 TILE = ivec2(WIDTH == 4 ? 64 : 32, 64);

// `at` locates the tile's corner, and `last` is the greatest index from there on each of the two axes.
#if WIDTH == 4
// A thread turns 4 x 4 in its registers. Neighbouring threads cover 4 x 8 such squares.
void turn(ivec4 at, ivec2 last) {
    int thread = thread_index();
    ivec2 own = 4 * ivec2((thread >> 3 & 3) | (thread >> 4 & 12), (thread & 7) | (thread >> 2 & 8));
    if (any(greaterThan(own, last))) return;
    at += own.x * walk.strides[0] + own.y * walk.strides[1];
    vec4 rows[4];
    [[unroll]] for (int i = 0; i < 4; i++) rows[i] = source[(at.x + i * walk.strides[0].x) >> 2];
    [[unroll]] for (int i = 0; i < 4; i++) {
        target[(at.y + i * walk.strides[1].y) >> 2] = vec4(rows[0][i], rows[1][i], rows[2][i], rows[3][i]);
    }
}
#else
// The tile turns in shared memory, whose odd pitch spreads a column over the banks.
const int PITCH = TILE.y + 1;
const int HELD = TILE.x * TILE.y / THREADS;
shared float tile[TILE.x * PITCH];

// The places in the tile that a thread reads, and those that it writes.
ivec2 read_place(int i) {
    return ivec2(quotient(thread_index(), TILE.y) + i * (THREADS / TILE.y), thread_index() & (TILE.y - 1));
}

ivec2 write_place(int i) {
    return ivec2(thread_index() & (TILE.x - 1), quotient(thread_index(), TILE.x) + i * (THREADS / TILE.x));
}

void turn(ivec4 at, ivec2 last) {
    float held[HELD];
    [[unroll]] for (int i = 0; i < HELD; i++) {
        ivec2 own = min(read_place(i), last);
        held[i] = source[at.x + own.x * walk.strides[0].x + own.y];
    }
    [[unroll]] for (int i = 0; i < HELD; i++) tile[read_place(i).x * PITCH + read_place(i).y] = held[i];
    barrier();
    [[unroll]] for (int i = 0; i < HELD; i++) held[i] = tile[write_place(i).x * PITCH + write_place(i).y];
    if (write_place(0).x > last.x) return;
    [[unroll]] for (int i = 0; i < HELD; i++) {
        ivec2 own = write_place(i);
        if (own.y <= last.y) target[at.y + own.y * walk.strides[1].y + own.x] = held[i];
    }
}
#endif

void main() {
    ivec2 extent = ivec2(walk.extents[0].x, walk.extents[1].x);
    ivec2 tiles = (extent + TILE - 1) / TILE;
    int plane = quotient(group_index(), tiles.x * tiles.y);
    if (plane * extent.x * extent.y >= walk.count) return;
    int within = group_index() - plane * tiles.x * tiles.y;
    ivec2 corner = ivec2(remainder(within, tiles.x), quotient(within, tiles.x)) * TILE;
    ivec4 at = locate(plane * extent.x * extent.y) + corner.x * walk.strides[0] + corner.y * walk.strides[1];
    turn(at, extent - corner - 1);
}
#else
void main() {
    if (!start_walk()) return;
    Pack held[ITEMS];
    [[unroll]] for (int i = 0; i < ITEMS; i++) held[i] = source[quotient(places[i].x, WIDTH)];
    [[unroll]] for (int i = 0; i < ITEMS; i++) {
        if (live[i]) target[quotient(places[i].y, WIDTH)] = spread(held[i], places[i].x, walk.strides[0].x);
    }
}
#endif
