#version 450
#include "values.glsl"

void main() { values[gl_GlobalInvocationID.x] *= FACTOR; }
