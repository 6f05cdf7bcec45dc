// Sine and cosine of any float. Vulkan promises its own only to 2^-11, and only between -pi and pi,
// whereas the angles of a rotary embedding reach the length of the context.

// The binary digits of 1 / (2 pi), after a word of zeros. An array would be copied by every thread.
uint word(uint index) {
    uvec4 four = index < 4u
        ? uvec4(0u, 0x28be60dbu, 0x9391054au, 0x7f09d5f4u)
        : uvec4(0x7d4d3770u, 0x36d8a566u, 0x4f10e410u, 0u);
    uvec2 two = (index & 2u) == 0u ? four.xy : four.zw;
    return (index & 1u) == 0u ? two.x : two.y;
}

// 32 of those digits, after the first `skip`.
uint digits(uint skip) {
    uint shift = skip & 31u;
    return (word(skip >> 5) << shift) | ((word((skip >> 5) + 1u) >> 1) >> (31u - shift));
}

// Splits an angle into whole quarter turns, which are added to `quarters`, and a rest within pi / 4 of zero.
float reduce_far(float angle, inout uint quarters) {
    // The angle is an integer times a power of two. Whole turns overflow out of the product.
    uint bits = floatBitsToUint(abs(angle));
    uint mantissa = (bits & 0x7fffffu) | 0x800000u;
    uint skip = min(bits >> 23, 254u) - 118u;
    uint carry = uint(float(mantissa) * float(digits(skip + 32u)) / 4294967296.0);
    uint turn = mantissa * digits(skip) + carry;
    if (angle < 0.0) turn = 0u - turn;
    uint nearest = (turn + 0x20000000u) >> 30;
    quarters += nearest;
    float rest = float(int(turn - (nearest << 30))) * (6.283185307179586 / 4294967296.0);
    return bits < 0x7f800000u ? rest : uintBitsToFloat(bits | 0x400000u);  // infinity gives NaN
}

// The same, quickly, below 8192. Pi / 2 is in three parts, so short that the first two products are exact.
float reduce_near(float angle, inout uint quarters) {
    float nearest = roundEven(angle * 0.6366197723675814);
    quarters += uint(int(nearest));
    float rest = fma(nearest, -0.0004837512969970703, fma(nearest, -1.5703125, angle));
    return fma(nearest, -7.549789954891882e-8, rest);
}

// The sine of `angle` plus a number of quarter turns.
float sine(float angle, uint quarters) {
    float rest = abs(angle) < 8192.0 ? reduce_near(angle, quarters) : reduce_far(angle, quarters);
    float r2 = rest * rest;
    float odd = rest + rest * r2 * (-1.0 / 6 + r2 * (1.0 / 120 + r2 * (-1.0 / 5040 + r2 * (1.0 / 362880))));
    float even = 1.0 + r2 * (-0.5 + r2 * (1.0 / 24 + r2 * (-1.0 / 720 + r2 * (1.0 / 40320))));
    float value = (quarters & 1u) == 0u ? odd : even;
    return (quarters & 2u) == 0u ? value : -value;
}

vec4 sine(vec4 angle, uint quarters) {
    vec4 values;
    [[unroll]] for (int i = 0; i < 4; i++) values[i] = sine(angle[i], quarters);
    return values;
}
