#version 450
// softmax(Q K^T * scale + mask) V. A workgroup takes 64 queries of one head through the keys, 64 at a time,
// and rescales its running sums whenever a row's maximum grows (online softmax).
// A thread has 4 queries: their scores against 4 keys, and SPANS quads of their results.
#include "dispatch.glsl"

// Strides are (batch, head, position) in quads; the mask's are (batch, head, query, key) in floats.
layout(binding = 0, std140) uniform Parameters {
    ivec4 q_strides;
    ivec4 k_strides;
    ivec4 v_strides;
    ivec4 result_strides;
    ivec4 mask_strides;
    int batch;
    int heads;
    int heads_per_key;
    int queries;
    int keys;
    int key_quads;
    int value_quads;
    int horizon;    // query i sees keys up to i + horizon
    int masked;
    float scale;
} p;
layout(binding = 1, std430) buffer Result { vec4 result[]; };
layout(binding = 2, std430) readonly buffer Q { vec4 q[]; };
layout(binding = 3, std430) readonly buffer K { vec4 k[]; };
layout(binding = 4, std430) readonly buffer V { vec4 v[]; };
layout(binding = 5, std430) readonly buffer Mask { float mask[]; };

const int TILE = 64;
const float LOWEST = -3.4028234664e38;

// One area holds slabs of Q and K, and then the weights and a slab of V. Odd pitches spread the banks.
const int SLAB_PITCH = 9;
const int K_SLAB = TILE * SLAB_PITCH;
const int WEIGHT_PITCH = 17;
const int V_SLAB = TILE * WEIGHT_PITCH;
const int V_PITCH = 16 * SPANS;
shared vec4 area[V_SLAB + 16 * V_PITCH];
shared vec4 exchange[THREADS];

int thread, x, y;
vec4 scores[4];
vec4 sums[4][SPANS];

void score(int q_start, int k_start, int first_query, int first_key) {
    [[unroll]] for (int i = 0; i < 4; i++) scores[i] = vec4(0.0);
    for (int slab = 0; slab < p.key_quads; slab += 8) {
        int quad = slab + (thread & 7);
        vec4 next_q[2], next_k[2];
        [[unroll]] for (int i = 0; i < 2; i++) {
            int row = (thread >> 3) + 32 * i;
            // Thread x reads rows x + 16 j of the slab, which hold its keys 4 x + j.
            int key = first_key + (row & 15) * 4 + (row >> 4);
            next_q[i] = next_k[i] = vec4(0.0);
            if (quad < p.key_quads) {
                next_q[i] = q[q_start + min(first_query + row, p.queries - 1) * p.q_strides.z + quad];
                next_k[i] = k[k_start + min(key, p.keys - 1) * p.k_strides.z + quad];
            }
        }
        barrier();
        [[unroll]] for (int i = 0; i < 2; i++) {
            int slot = ((thread >> 3) + 32 * i) * SLAB_PITCH + (thread & 7);
            area[slot] = next_q[i];
            area[K_SLAB + slot] = next_k[i];
        }
        barrier();
        [[unroll]] for (int d = 0; d < 8; d++) {
            vec4 keys[4];
            [[unroll]] for (int j = 0; j < 4; j++) keys[j] = area[K_SLAB + (x + 16 * j) * SLAB_PITCH + d];
            [[unroll]] for (int i = 0; i < 4; i++) {
                vec4 query = area[(4 * y + i) * SLAB_PITCH + d];
                [[unroll]] for (int c = 0; c < 4; c++) {
                    vec4 column = vec4(keys[0][c], keys[1][c], keys[2][c], keys[3][c]);
                    scores[i] = fma(vec4(query[c]), column, scores[i]);
                }
            }
        }
    }
}

// Adds the weights in the area, times their values, to the sums.
void accumulate(int v_start, int first_key, int end) {
    for (int slab = 0; slab < min(TILE, end - first_key); slab += 16) {
        vec4 next[SPANS];
        int row = v_start + min(first_key + slab + y, p.keys - 1) * p.v_strides.z;
        [[unroll]] for (int s = 0; s < SPANS; s++) next[s] = v[row + min(x + 16 * s, p.value_quads - 1)];
        barrier();
        [[unroll]] for (int s = 0; s < SPANS; s++) area[V_SLAB + y * V_PITCH + x + 16 * s] = next[s];
        barrier();
        [[unroll]] for (int g = 0; g < 4; g++) {
            vec4 weights[4];
            int quad = ((slab >> 2) & 12) + g;
            [[unroll]] for (int i = 0; i < 4; i++) weights[i] = area[(4 * y + i) * WEIGHT_PITCH + quad];
            [[unroll]] for (int j = 0; j < 4; j++) {
                [[unroll]] for (int s = 0; s < SPANS; s++) {
                    vec4 value = area[V_SLAB + (4 * g + j) * V_PITCH + x + 16 * s];
                    [[unroll]] for (int i = 0; i < 4; i++) {
                        sums[i][s] = fma(vec4(weights[i][j]), value, sums[i][s]);
                    }
                }
            }
        }
    }
}

void main() {
    int tiles = quotient(p.queries + TILE - 1, TILE);
    // Under a causal mask the last queries have the most work, so they start first.
    int first_query = (tiles - 1 - remainder(group_index(), tiles)) * TILE;
    int head = remainder(quotient(group_index(), tiles), p.heads);
    int item = quotient(group_index(), tiles * p.heads);
    if (item >= p.batch) return;
    thread = thread_index();
    x = thread & 15;
    y = thread >> 4;
    int key_head = quotient(head, p.heads_per_key);
    int q_start = item * p.q_strides.x + head * p.q_strides.y;
    int k_start = item * p.k_strides.x + key_head * p.k_strides.y;
    int v_start = item * p.v_strides.x + key_head * p.v_strides.y;
    int mask_start = item * p.mask_strides.x + head * p.mask_strides.y;

    // A component for each of the thread's queries. `total` covers its own keys only.
    vec4 peak = vec4(LOWEST);
    vec4 total = vec4(0.0);
    [[unroll]] for (int i = 0; i < 4; i++) {
        [[unroll]] for (int s = 0; s < SPANS; s++) sums[i][s] = vec4(0.0);
    }

    int end = min(p.keys, first_query + TILE + p.horizon);
    for (int first_key = 0; first_key < end; first_key += TILE) {
        score(q_start, k_start, first_query, first_key);
        ivec4 keys = first_key + 4 * x + ivec4(0, 1, 2, 3);
        bvec4 seen[4];
        vec4 highest;
        [[unroll]] for (int i = 0; i < 4; i++) {
            int query = min(first_query + 4 * y + i, p.queries - 1);
            scores[i] *= p.scale;
            if (p.masked != 0) {
                ivec4 at = mask_start + query * p.mask_strides.z + min(keys, p.keys - 1) * p.mask_strides.w;
                scores[i] += vec4(mask[at.x], mask[at.y], mask[at.z], mask[at.w]);
            }
            seen[i] = lessThanEqual(keys, ivec4(min(query + p.horizon, p.keys - 1)));
            scores[i] = mix(vec4(LOWEST), scores[i], seen[i]);
            highest[i] = max(max(scores[i].x, scores[i].y), max(scores[i].z, scores[i].w));
        }
        exchange[thread] = highest;
        barrier();
        vec4 before = peak;
        [[unroll]] for (int lane = 0; lane < 16; lane++) peak = max(peak, exchange[16 * y + lane]);
        vec4 shrink = exp(before - peak);
        [[unroll]] for (int i = 0; i < 4; i++) {
            vec4 weights = mix(vec4(0.0), exp(scores[i] - peak[i]), seen[i]);
            area[(4 * y + i) * WEIGHT_PITCH + x] = weights;
            total[i] = total[i] * shrink[i] + dot(weights, vec4(1.0));
            [[unroll]] for (int s = 0; s < SPANS; s++) sums[i][s] *= shrink[i];
        }
        accumulate(v_start, first_key, end);
    }

    exchange[thread] = total;
    barrier();
    total = vec4(0.0);
    [[unroll]] for (int lane = 0; lane < 16; lane++) total += exchange[16 * y + lane];
    [[unroll]] for (int i = 0; i < 4; i++) {
        int query = first_query + 4 * y + i;
        int row = item * p.result_strides.x + head * p.result_strides.y + query * p.result_strides.z;
        // A query that may see no key gives zeros, as ONNX defines.
        float factor = total[i] == 0.0 ? 0.0 : 1.0 / total[i];
        [[unroll]] for (int s = 0; s < SPANS; s++) {
            int quad = x + 16 * s;
            if (max(query - p.queries, quad - p.value_quads) < 0) result[row + quad] = sums[i][s] * factor;
        }
    }
}
