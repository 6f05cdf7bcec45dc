#version 450
layout(binding = 0) buffer Out { float filled[]; };

void main() { filled[gl_GlobalInvocationID.x] = FACTOR; }
