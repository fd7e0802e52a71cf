// One vocabulary for each set of instructions. A strip is 16 bytes of a vector.
//
// `add_dot_products` multiplies four weights by four activations in each lane. VNNI wants the
// weights unsigned, so they have BIAS added.

#include <immintrin.h>
#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#ifdef __AVX512VNNI__

enum { LANES = 16, COLUMNS_AT_ONCE = 8, BIAS = 128 };
#define WIDE(name) _mm512_##name
#define add_dot_products _mm512_dpbusd_epi32
typedef __m512i Ints;
typedef __m512 Floats;

static inline Floats load_halves(const uint16_t *halves) {
    return _mm512_cvtph_ps(_mm256_loadu_si256((const __m256i *)halves));
}

static inline bool is_any_above(Floats numbers, float limit) {
    return _mm512_cmp_ps_mask(numbers, _mm512_set1_ps(limit), _CMP_GT_OQ);
}

// 16 bytes from each of LANES / 4 places that lie `stride` apart.
static inline Ints load_strips(const int8_t *first, int64_t stride) {
    Ints all = _mm512_castsi128_si512(_mm_loadu_si128((const __m128i *)first));
    all = _mm512_mask_broadcast_i32x4(all, 0x00f0, _mm_loadu_si128((const __m128i *)(first + stride)));
    all = _mm512_mask_broadcast_i32x4(all, 0x0f00, _mm_loadu_si128((const __m128i *)(first + 2 * stride)));
    return _mm512_mask_broadcast_i32x4(all, 0xf000, _mm_loadu_si128((const __m128i *)(first + 3 * stride)));
}

// Strip N of the result is the sum of the strips of vector N.
static inline Floats sum_across_strips(const Floats *in) {
    Floats first = _mm512_shuffle_f32x4(in[0], in[1], 0x88) + _mm512_shuffle_f32x4(in[0], in[1], 0xdd);
    Floats second = _mm512_shuffle_f32x4(in[2], in[3], 0x88) + _mm512_shuffle_f32x4(in[2], in[3], 0xdd);
    return _mm512_shuffle_f32x4(first, second, 0x88) + _mm512_shuffle_f32x4(first, second, 0xdd);
}

#else

enum { LANES = 8, COLUMNS_AT_ONCE = 4 };
#define WIDE(name) _mm256_##name
typedef __m256i Ints;
typedef __m256 Floats;

static inline Floats load_halves(const uint16_t *halves) {
    return _mm256_cvtph_ps(_mm_loadu_si128((const __m128i *)halves));
}

static inline bool is_any_above(Floats numbers, float limit) {
    return _mm256_movemask_ps(_mm256_cmp_ps(numbers, _mm256_set1_ps(limit), _CMP_GT_OQ));
}

static inline Ints load_strips(const int8_t *first, int64_t stride) {
    return _mm256_loadu2_m128i((const __m128i *)(first + stride), (const __m128i *)first);
}

static inline Floats sum_across_strips(const Floats *in) {
    return _mm256_permute2f128_ps(in[0], in[1], 0x20) + _mm256_permute2f128_ps(in[0], in[1], 0x31);
}

#ifdef __AVXVNNI__
enum { BIAS = 128 };
#define add_dot_products _mm256_dpbusd_avx_epi32
#else
// Biased weights would overflow the 16-bit sums, so their signs move to the activations instead.
enum { BIAS = 0 };
static inline Ints add_dot_products(Ints sums, Ints weights, Ints activations) {
    Ints pairs = _mm256_maddubs_epi16(_mm256_abs_epi8(weights), _mm256_sign_epi8(activations, weights));
    return _mm256_add_epi32(sums, _mm256_madd_epi16(pairs, _mm256_set1_epi16(1)));
}
#endif

#endif

// Without VNNI, products are summed in 16 bits for as many quads as cannot overflow.
#if defined(__AVX512VNNI__) || defined(__AVXVNNI__)
enum { QUADS_OF_4_BITS = 1, QUADS_OF_6_BITS = 1 };
#else
enum { QUADS_OF_4_BITS = 8, QUADS_OF_6_BITS = 2 };
#endif

static inline Ints repeated_quad(const int8_t *values) {
    int32_t four;
    memcpy(&four, values, 4);
    return WIDE(set1_epi32)(four);
}

// As `add_dot_products`, for `quads` vectors of small unsigned weights, which need no bias.
static inline Ints add_small_products(Ints sums, const Ints *weights, const int8_t *activations,
                                      int quads) {
#if defined(__AVX512VNNI__) || defined(__AVXVNNI__)
    return add_dot_products(sums, *weights, repeated_quad(activations));
#else
    Ints pairs = _mm256_setzero_si256();
    for (int at = 0; at < quads; at++) {
        Ints products = _mm256_maddubs_epi16(weights[at], repeated_quad(activations + 4 * at));
        pairs = _mm256_add_epi16(pairs, products);
    }
    return _mm256_add_epi32(sums, _mm256_madd_epi16(pairs, _mm256_set1_epi16(1)));
#endif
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
static inline __attribute__((always_inline)) const char *prefetch(const char *start, int64_t bytes) {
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
