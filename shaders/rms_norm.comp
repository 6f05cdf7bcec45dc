#version 450
// Each row over its root mean square, times a scale. A power of two of threads (`lanes`) shares a row,
// so a workgroup takes one long row or many short ones. A thread keeps its first HELD packs in registers,
// and reads any others twice.
#include "dispatch.glsl"

layout(binding = 0, std140) uniform Parameters {
    int rows;
    int columns;
    int lanes;
    int scale_stride;   // 0 for a scalar
    float epsilon;
} p;
layout(binding = 1, std430) buffer Result { Pack result[]; };
layout(binding = 2, std430) readonly buffer X { Pack x[]; };
layout(binding = 3, std430) readonly buffer Scale { Pack scale[]; };

const int HELD = 4;
shared float partial[THREADS];

Pack scale_at(int column) {
    Pack pack = scale[column * p.scale_stride];
    return p.scale_stride == 0 ? Pack(pack.x) : pack;
}

// The sum over the lanes of a row, four terms at a step.
float row_sum(float term, int lane) {
    int thread = thread_index();
    partial[thread] = term;
    barrier();
    int left = p.lanes;
    while (left > 4) {
        left >>= 2;
        if (lane < left) {
            partial[thread] += partial[thread + left] + partial[thread + 2 * left] + partial[thread + 3 * left];
        }
        barrier();
    }
    float sum = 0.0;
    [[unroll]] for (int i = 0; i < 4; i++) {
        if (i < left) sum += partial[thread - lane + i];
    }
    return sum;
}

void main() {
    int lane = thread_index() & (p.lanes - 1);
    int row = group_index() * quotient(THREADS, p.lanes) + quotient(thread_index(), p.lanes);
    int packs = quotient(p.columns, WIDTH);
    int start = min(row, p.rows - 1) * packs;

    Pack held[HELD];
    float squares = 0.0;
    [[unroll]] for (int i = 0; i < HELD; i++) held[i] = x[start + min(lane + i * p.lanes, packs - 1)];
    for (int column = lane + HELD * p.lanes; column < packs; column += p.lanes) {
        squares += dot(x[start + column], x[start + column]);
    }
    [[unroll]] for (int i = 0; i < HELD; i++) {
        if (lane + i * p.lanes < packs) squares += dot(held[i], held[i]);
    }
    float factor = inversesqrt(row_sum(squares, lane) / float(p.columns) + p.epsilon);

    if (row >= p.rows) return;
    [[unroll]] for (int i = 0; i < HELD; i++) {
        int column = lane + i * p.lanes;
        if (column < packs) result[start + column] = held[i] * factor * scale_at(column);
    }
    for (int column = lane + HELD * p.lanes; column < packs; column += p.lanes) {
        result[start + column] = x[start + column] * factor * scale_at(column);
    }
}
