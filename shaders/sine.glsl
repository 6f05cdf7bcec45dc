// Sine and cosine of any float. Vulkan promises its own only to 2^-11, and only between -pi and pi,
// whereas the angles of a rotary embedding reach the length of the context.

// The binary digits of 1 / (2 pi), after a word of zeros.
const uint TURNS_PER_RADIAN[7] = uint[](
    0u, 0x28be60dbu, 0x9391054au, 0x7f09d5f4u, 0x7d4d3770u, 0x36d8a566u, 0x4f10e410u);

// 32 of those digits, after the first `skip`.
uint digits(uint skip) {
    uint word = skip >> 5;
    uint shift = skip & 31u;
    return (TURNS_PER_RADIAN[word] << shift) | ((TURNS_PER_RADIAN[word + 1u] >> 1) >> (31u - shift));
}

// The sine of `angle` plus a number of quarter turns.
float sine(float angle, uint quarters) {
    float rest = angle;
    if (abs(angle) > 0.75) {
        // The angle is an integer times a power of two. Whole turns overflow out of the product.
        uint bits = floatBitsToUint(abs(angle));
        uint mantissa = (bits & 0x7fffffu) | 0x800000u;
        uint skip = min(bits >> 23, 254u) - 118u;
        uint carry = uint(float(mantissa) * float(digits(skip + 32u)) / 4294967296.0);
        uint turn = mantissa * digits(skip) + carry;
        if (angle < 0.0) turn = 0u - turn;
        uint nearest = (turn + 0x20000000u) >> 30;
        quarters += nearest;
        rest = float(int(turn - (nearest << 30))) * (6.283185307179586 / 4294967296.0);
        if (bits >= 0x7f800000u) rest = uintBitsToFloat(bits | 0x400000u);  // infinity gives NaN
    }
    float r2 = rest * rest;
    float odd = rest + rest * r2 * (-1.0 / 6 + r2 * (1.0 / 120 + r2 * (-1.0 / 5040 + r2 / 362880)));
    float even = 1.0 + r2 * (-0.5 + r2 * (1.0 / 24 + r2 * (-1.0 / 720 + r2 / 40320)));
    float value = (quarters & 1u) == 0u ? odd : even;
    return (quarters & 2u) == 0u ? value : -value;
}

vec4 sine(vec4 angle, uint quarters) {
    return vec4(sine(angle.x, quarters), sine(angle.y, quarters), sine(angle.z, quarters), sine(angle.w, quarters));
}
