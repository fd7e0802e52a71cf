// One vocabulary for each set of instructions. A strip is 16 bytes of a vector.
//
// With VNNI, `add_dot_products` multiplies four weights by four activations in each lane. It wants
// the weights unsigned, so 8-bit ones have BIAS added.

#pragma once

#include <float.h>
#include <immintrin.h>
#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "ggml_types.h"

#define INLINE static inline __attribute__((always_inline))
#define UNROLLED _Pragma("GCC unroll 16")

#if defined(__AVX512VNNI__) || defined(__AVXVNNI__)
#define HAS_VNNI 1
#else
#define HAS_VNNI 0
#endif

enum { BIAS = HAS_VNNI ? 128 : 0 };

#ifdef __AVX512VNNI__

enum { LANES = 16, COLUMNS_AT_ONCE = 8 };
#define WIDE(name) _mm512_##name
#define add_dot_products _mm512_dpbusd_epi32
typedef __m512i Ints;
typedef __m512 Floats;

static inline Floats load_halves(const uint16_t *halves) {
    return _mm512_cvtph_ps(_mm256_loadu_si256((const __m256i *)halves));
}

// A bit for each lane. One that is not a number is not below.
static inline uint32_t lanes_not_below(Floats numbers, float limit) {
    return _mm512_cmp_ps_mask(numbers, _mm512_set1_ps(limit), _CMP_NLT_UQ);
}

// 16 bytes from each of LANES / 4 places that lie `stride` apart.
static inline Ints load_strips(const int8_t *first, int64_t stride) {
    Ints all = _mm512_castsi128_si512(_mm_loadu_si128((const __m128i *)first));
    all = _mm512_mask_broadcast_i32x4(all, 0x00f0, _mm_loadu_si128((const __m128i *)(first + stride)));
    all = _mm512_mask_broadcast_i32x4(all, 0x0f00, _mm_loadu_si128((const __m128i *)(first + 2 * stride)));
    return _mm512_mask_broadcast_i32x4(all, 0xf000, _mm_loadu_si128((const __m128i *)(first + 3 * stride)));
}

#else

enum { LANES = 8, COLUMNS_AT_ONCE = 4 };
#define WIDE(name) _mm256_##name
typedef __m256i Ints;
typedef __m256 Floats;

static inline Floats load_halves(const uint16_t *halves) {
    return _mm256_cvtph_ps(_mm_loadu_si128((const __m128i *)halves));
}

static inline uint32_t lanes_not_below(Floats numbers, float limit) {
    return _mm256_movemask_ps(_mm256_cmp_ps(numbers, _mm256_set1_ps(limit), _CMP_NLT_UQ));
}

static inline Ints load_strips(const int8_t *first, int64_t stride) {
    return _mm256_loadu2_m128i((const __m128i *)(first + stride), (const __m128i *)first);
}

#define add_dot_products _mm256_dpbusd_avx_epi32

#endif

// Without VNNI, products are summed in 16 bits for as many quads as cannot overflow.
#if HAS_VNNI
enum { QUADS_OF_4_BITS = 1, QUADS_OF_6_BITS = 1 };
#else
enum { QUADS_OF_4_BITS = 8, QUADS_OF_6_BITS = 2 };
#endif

INLINE Ints masked_bits(Ints from, int shift, int32_t mask) {
    return WIDE(srli_epi32)(from, shift) & WIDE(set1_epi32)(mask);
}

// Adds each pair of 16-bit sums.
INLINE Ints widened(Ints pairs) {
    return WIDE(madd_epi16)(pairs, WIDE(set1_epi16)(1));
}

static inline Ints repeated_quad(const int8_t *values) {
    int32_t four;
    memcpy(&four, values, 4);
    return WIDE(set1_epi32)(four);
}

// As `add_dot_products`, for `quads` vectors of small unsigned weights, which need no bias.
static inline Ints add_small_products(Ints sums, const Ints *weights, const int8_t *activations,
                                      int quads) {
#if HAS_VNNI
    return add_dot_products(sums, *weights, repeated_quad(activations));
#else
    Ints pairs = _mm256_setzero_si256();
    for (int at = 0; at < quads; at++) {
        Ints products = _mm256_maddubs_epi16(weights[at], repeated_quad(activations + 4 * at));
        pairs = _mm256_add_epi16(pairs, products);
    }
    return _mm256_add_epi32(sums, widened(pairs));
#endif
}

// As llama.cpp's `quantize_row_q8_0`, for one block.
INLINE void quantise_block(const float *numbers, Block *out) {
    __m256 parts[4], top = _mm256_setzero_ps();
    __m256i whole[4];
    for (int at = 0; at < 4; at++) {
        parts[at] = _mm256_loadu_ps(numbers + 8 * at);
        top = _mm256_max_ps(top, _mm256_andnot_ps(_mm256_set1_ps(-0.0f), parts[at]));
    }
    __m128 half = _mm_max_ps(_mm256_castps256_ps128(top), _mm256_extractf128_ps(top, 1));
    half = _mm_max_ps(half, _mm_movehl_ps(half, half));
    float largest = _mm_max_ss(half, _mm_movehdup_ps(half))[0], factor = largest ? 127 / largest : 0;
    out->scale = _cvtss_sh(largest / 127, 0);
    for (int at = 0; at < 4; at++) whole[at] = _mm256_cvtps_epi32(parts[at] * factor);
    __m256i bytes = _mm256_packs_epi16(_mm256_packs_epi32(whole[0], whole[1]),
                                       _mm256_packs_epi32(whole[2], whole[3]));
    bytes = _mm256_permutevar8x32_epi32(bytes, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7));
    _mm256_storeu_si256((__m256i *)out->values, bytes);
}

// For powers up to 0, to within a millionth: a power of two, times Taylor's series for the rest.
static inline Floats exponential(Floats power) {
    // In this order, a NaN stays one.
    power = WIDE(max_ps)(WIDE(set1_ps)(-87), power);
    Ints twos = WIDE(cvtps_epi32)(power * (float)M_LOG2E);
    Floats rest = power - WIDE(cvtepi32_ps)(twos) * (float)M_LN2;
    Floats series = WIDE(set1_ps)(1);
    for (int term = 6; term > 0; term--) series = series * (rest * (1.0f / term)) + 1;
    return series * (Floats)WIDE(slli_epi32)(WIDE(add_epi32)(twos, WIDE(set1_epi32)(127)), 23);
}

// To within 4%, and right on average: the power of two is written straight into a float's bits.
static inline Floats rough_exponential(Floats power) {
    power = WIDE(max_ps)(WIDE(set1_ps)(-87), power);
    return (Floats)WIDE(cvtps_epi32)(power * (float)(M_LOG2E * (1 << 23)) + 126.943f * (1 << 23));
}

// Reads 16 bytes of each of LANES rows. Lane N of `quads[at]` gets row N's four bytes at `4 * at`.
static inline void load_quads(const void *first_row, int64_t stride, Ints *quads) {
    Ints in[4];
    for (int row = 0; row < 4; row++) {
        in[row] = load_strips((const int8_t *)first_row + row * stride, 4 * stride);
    }
    Ints low01 = WIDE(unpacklo_epi32)(in[0], in[1]), high01 = WIDE(unpackhi_epi32)(in[0], in[1]);
    Ints low23 = WIDE(unpacklo_epi32)(in[2], in[3]), high23 = WIDE(unpackhi_epi32)(in[2], in[3]);
    quads[0] = WIDE(unpacklo_epi64)(low01, low23);
    quads[1] = WIDE(unpackhi_epi64)(low01, low23);
    quads[2] = WIDE(unpacklo_epi64)(high01, high23);
    quads[3] = WIDE(unpackhi_epi64)(high01, high23);
}

// One 16-bit float from each of LANES rows.
static inline Floats gather_halves(const uint16_t *first_row, int64_t stride) {
    uint16_t halves[LANES];
    for (int row = 0; row < LANES; row++) halves[row] = first_row[row * stride / 2];
    return load_halves(halves);
}

// The processor cannot follow so many rows at once by itself. Unless this is inlined first, GCC
// takes it for a function without effect and drops the prefetches.
INLINE const char *prefetch(const char *start, int64_t bytes) {
    for (int64_t byte = 0; byte < bytes; byte += 64) _mm_prefetch(start + byte, _MM_HINT_T1);
    return start + bytes;
}

// Calls `function` with `count`, or COLUMNS_AT_ONCE if that is less, as a constant last argument.
#define WITH_CONSTANT_COUNT(count, function, ...)                          \
    _Pragma("GCC unroll 8") for (int n = 1; n <= COLUMNS_AT_ONCE; n++) {   \
        if (n == (count) || (n == COLUMNS_AT_ONCE && n < (count))) function(__VA_ARGS__, n); \
    }

// The first row of thread `index`, when `count` threads share `rows` in whole vectors.
static inline int64_t share_start(int64_t rows, int index, int count) {
    return rows / LANES * index / count * LANES;
}
