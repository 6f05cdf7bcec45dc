// What every kernel shares. Binding 0 holds its parameters, binding 1 what it writes, the rest what it reads.
//
// wgpu adds an iteration counter to each loop, which stops the driver from unrolling it.
// So loops of a fixed length are marked [[unroll]], and glslc unrolls them beforehand.
#extension GL_EXT_control_flow_attributes : require

const int THREADS = 256;
layout(local_size_x = 256) in;

// Buffers are read WIDTH floats at a time. The planner picks 4 where every access is aligned.
#if WIDTH == 4
#define Pack vec4
#else
#define Pack float
#endif

// A dispatch is folded into two dimensions, so its last workgroups may have nothing to do.
int group_index() {
    return int(gl_WorkGroupID.y * gl_NumWorkGroups.x + gl_WorkGroupID.x);
}

// The mask tells the driver the range, so that it can drop the bounds checks that wgpu puts on shared memory.
int thread_index() {
    return int(gl_LocalInvocationID.x) & (THREADS - 1);
}

// For operands that are never negative; unsigned division is the cheaper.
int quotient(int a, int b) {
    return int(uint(a) / uint(b));
}

int remainder(int a, int b) {
    return int(uint(a) % uint(b));
}
