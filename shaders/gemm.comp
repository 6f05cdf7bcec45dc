#version 450
// A[m, k] x B[k, n] + bias[n]. A workgroup makes a tile of 128 x 128, and a thread 8 x 8 of it in registers.
// The next slab of A and B travels from memory while the present one is multiplied out of shared memory.
#include "dispatch.glsl"

layout(binding = 0, std140) uniform Parameters {
    int m;
    int n;
    int k;
    int biased;
} p;
layout(binding = 1, std430) buffer Result { Pack result[]; };
layout(binding = 2, std430) readonly buffer A { Pack a[]; };
layout(binding = 3, std430) readonly buffer B { Pack b[]; };
layout(binding = 4, std430) readonly buffer Bias { Pack bias[]; };

const int TILE = 128;
const int DEPTH = 16;
const int QUADS = DEPTH / 4;                    // in a row of A's slab
const int LOADS = TILE * QUADS / THREADS;       // by a thread, from each matrix
const int SLAB = TILE * QUADS;

shared vec4 a_slab[2 * SLAB];   // [2][TILE][QUADS]
shared vec4 b_slab[2 * SLAB];   // [2][DEPTH][TILE / 4]

// Declares a function that gives four neighbours of a row, with zeros outside the matrix.
#if WIDTH == 4
#define QUAD_READER(name, matrix, rows, columns) \
    vec4 name(int row, int column) { \
        vec4 quad = vec4(0.0); \
        if (max(row - rows, column - columns) < 0) quad = matrix[(row * columns + column) >> 2]; \
        return quad; \
    }
#else
#define QUAD_READER(name, matrix, rows, columns) \
    vec4 name(int row, int column) { \
        vec4 quad = vec4(0.0); \
        [[unroll]] for (int i = 0; i < 4; i++) { \
            if (max(row - rows, column + i - columns) < 0) quad[i] = matrix[row * columns + column + i]; \
        } \
        return quad; \
    }
#endif
QUAD_READER(a_quad, a, p.m, p.k)
QUAD_READER(b_quad, b, p.k, p.n)
QUAD_READER(bias_quad, bias, p.biased, p.n)

void store(int row, int column, vec4 quad) {
#if WIDTH == 4
    if (max(row - p.m, column - p.n) < 0) result[(row * p.n + column) >> 2] = quad;
#else
    [[unroll]] for (int i = 0; i < 4; i++) {
        if (max(row - p.m, column + i - p.n) < 0) result[row * p.n + column + i] = quad[i];
    }
#endif
}

void main() {
    int across = quotient(p.n + TILE - 1, TILE);
    int top = quotient(group_index(), across) * TILE;
    int left = remainder(group_index(), across) * TILE;
    if (top >= p.m) return;
    int thread = thread_index();
    // A thread has rows y + 16 i, and quads x and x + 16.
    int x = thread & 15;
    int y = thread >> 4;

    vec4 sum[8][2];
    [[unroll]] for (int i = 0; i < 8; i++) sum[i][0] = sum[i][1] = vec4(0.0);

    // Each round fetches the slab at `depth`, and multiplies the one before it.
    for (int depth = 0; depth < p.k + DEPTH; depth += DEPTH) {
        int side = (quotient(depth, DEPTH) & 1) * SLAB;
        vec4 next_a[LOADS], next_b[LOADS];
        [[unroll]] for (int i = 0; i < LOADS; i++) {
            int slot = thread + i * THREADS;
            next_a[i] = a_quad(top + quotient(slot, QUADS), depth + remainder(slot, QUADS) * 4);
            next_b[i] = b_quad(depth + (slot >> 5), left + (slot & 31) * 4);
        }
        if (depth > 0) {
            [[unroll]] for (int q = 0; q < QUADS; q++) {
                vec4 rows[8];
                [[unroll]] for (int i = 0; i < 8; i++) rows[i] = a_slab[side + (y + 16 * i) * QUADS + q];
                [[unroll]] for (int j = 0; j < 4; j++) {
                    vec4 near = b_slab[side + (q * 4 + j) * 32 + x];
                    vec4 far = b_slab[side + (q * 4 + j) * 32 + x + 16];
                    [[unroll]] for (int i = 0; i < 8; i++) {
                        sum[i][0] = fma(vec4(rows[i][j]), near, sum[i][0]);
                        sum[i][1] = fma(vec4(rows[i][j]), far, sum[i][1]);
                    }
                }
            }
        }
        side ^= SLAB;
        [[unroll]] for (int i = 0; i < LOADS; i++) {
            a_slab[side + thread + i * THREADS] = next_a[i];
            b_slab[side + thread + i * THREADS] = next_b[i];
        }
        barrier();
    }

    [[unroll]] for (int j = 0; j < 2; j++) {
        int column = left + (x + 16 * j) * 4;
        vec4 offset = bias_quad(0, column);
        [[unroll]] for (int i = 0; i < 8; i++) store(top + y + 16 * i, column, sum[i][j] + offset);
    }
}
