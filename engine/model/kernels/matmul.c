// Q8_0 and Q5_0 weights times activations, which are quantised as llama.cpp does it.
//
// llama.cpp pays for a block's scale once for every 32 products. In packed weights a vector holds
// one row in each lane, so the scales are applied to all at once.

#include "lanes.h"
#include "packed.h"

enum { VECTORS = TILE_ROWS / LANES };
// These bound the activations that lie on the stack.
enum { MOST_BLOCKS = 1024, USUAL_BLOCKS = 4096, LEAST_COLUMNS = 16 };
enum { PREFETCH_BYTES = 2048 };

// One block of one token's activations. `offset` takes the weights' bias out of the product.
typedef struct {
    int8_t values[BLOCK_VALUES];
#if !HAS_VNNI
    // Only with 8-bit weights: all ones for a negative value, whose magnitude is then in `values`.
    int8_t signs[BLOCK_VALUES];
#endif
    float scale;
    int32_t offset;
} Activations;

INLINE int32_t sum_of_bytes(__m256i bytes) {
    __m256i sums = _mm256_sad_epu8(bytes ^ _mm256_set1_epi8(-128), _mm256_setzero_si256());
    return (int32_t)(sums[0] + sums[1] + sums[2] + sums[3]) - 128 * BLOCK_VALUES;
}

INLINE void quantise(const float *numbers, int bits, Activations *out) {
    Block block;
    quantise_block(numbers, &block);
    __m256i values = _mm256_loadu_si256((const __m256i *)block.values);
    int32_t sum = sum_of_bytes(values);
    // A weight's top four bits stand for the middle of the 16 values that have them.
    out->scale = _cvtsh_ss(block.scale) * (bits == 4 ? 16 : 1);
    out->offset = bits == 4 ? -241 * sum / 32 : bits == 5 ? -16 * sum : -BIAS * sum;
#if !HAS_VNNI
    if (bits == 8) {
        // Flipping a weight's bits negates it, but for a 1 that the offset adds back.
        __m256i signs = _mm256_cmpgt_epi8(_mm256_setzero_si256(), values);
        _mm256_storeu_si256((__m256i *)out->signs, signs);
        out->offset = -sum_of_bytes(values & signs);
        values = _mm256_abs_epi8(values);
    }
#endif
    _mm256_storeu_si256((__m256i *)out->values, values);
}

INLINE Ints weights_of(const Plane *planes, int bits, int quad, int vector) {
    Ints low, high;
    memcpy(&low, planes[bits == 8 ? quad : quad % 4] + vector * LANES, sizeof(low));
    if (bits == 8) return low;
    low = masked_bits(low, quad / 4 * 4, 0x0f0f0f0f);
    if (bits == 4) return low;
    memcpy(&high, planes[4] + vector * LANES, sizeof(high));
    high = quad < 4 ? WIDE(slli_epi32)(high, 4 - quad) : WIDE(srli_epi32)(high, quad - 4);
    return low | masked_bits(high, 0, 0x10101010);
}

// Without VNNI, `sums` for small weights are 16 bits wide.
INLINE Ints add_quad(Ints sums, Ints weights, const Activations *block, int quad, int bits) {
    Ints values = repeated_quad(block->values + 4 * quad);
#if HAS_VNNI
    (void)bits;
    sums = add_dot_products(sums, weights, values);
#else
    if (bits == 8) {
        Ints signs = repeated_quad(block->signs + 4 * quad);
        sums = _mm256_add_epi32(sums, widened(_mm256_maddubs_epi16(values, weights ^ signs)));
    } else {
        sums = _mm256_add_epi16(sums, _mm256_maddubs_epi16(weights, values));
    }
#endif
    // Otherwise GCC reorders the sums, and runs out of registers.
    __asm__ volatile("" : "+v"(sums));
    return sums;
}

typedef struct {
    const char *tiles;
    int64_t blocks, result_stride;
    // The next tiles are prefetched at an even pace, so that memory and arithmetic work at once.
    const char *ahead;
    int64_t pace;
} Band;

// Inlined with a constant `bits` and `count`, so that the sums live in registers.
INLINE void multiply_columns(Band *band, const Activations *columns, float *results, int bits,
                             int count) {
    // Five bits would overflow 16-bit sums over a whole block.
    const bool is_narrow = !HAS_VNNI && bits < 8;
    const int quads_at_once = is_narrow && bits == 5 ? QUADS / 2 : QUADS;
    Floats sums[COLUMNS_AT_ONCE][VECTORS] = {0};
    for (int64_t block = 0; block < band->blocks; block++, columns += COLUMNS_AT_ONCE) {
        const Plane *planes = (const Plane *)(band->tiles + block * tile_bytes(bits));
        band->ahead = prefetch(band->ahead, band->pace);
        UNROLLED for (int first = 0; first < QUADS; first += quads_at_once) {
            Ints dots[COLUMNS_AT_ONCE][VECTORS], weights[VECTORS];
            UNROLLED for (int at = 0; at < count * VECTORS; at++) {
                int32_t offset = is_narrow ? 0 : columns[at / VECTORS].offset;
                dots[at / VECTORS][at % VECTORS] = WIDE(set1_epi32)(offset);
            }
            UNROLLED for (int quad = first; quad < first + quads_at_once; quad++) {
                for (int at = 0; at < VECTORS; at++) weights[at] = weights_of(planes, bits, quad, at);
                UNROLLED for (int at = 0; at < count * VECTORS; at++) {
                    Ints *dot = &dots[at / VECTORS][at % VECTORS];
                    *dot = add_quad(*dot, weights[at % VECTORS], &columns[at / VECTORS], quad, bits);
                }
            }
            UNROLLED for (int at = 0; at < count * VECTORS; at++) {
                int column = at / VECTORS, vector = at % VECTORS;
                Ints dot = is_narrow ? widened(dots[column][vector]) : dots[column][vector];
                Ints offset = WIDE(set1_epi32)(columns[column].offset);
                if (is_narrow && !first) dot = WIDE(add_epi32)(dot, offset);
                Floats scales = load_halves((const uint16_t *)(planes + bits) + vector * LANES);
                Floats *sum = &sums[column][vector];
                *sum = WIDE(fmadd_ps)(WIDE(cvtepi32_ps)(dot), scales * columns[column].scale, *sum);
            }
        }
    }
    UNROLLED for (int at = 0; at < count * VECTORS; at++) {
        float *corner = results + at / VECTORS * band->result_stride;
        WIDE(storeu_ps)(corner + at % VECTORS * LANES, sums[at / VECTORS][at % VECTORS]);
    }
}

// The product for `count` tokens, from `first` on.
INLINE void multiply_part(const Thread *thread, Tensor *out, const char *tiles, int64_t first,
                          int64_t count, int bits) {
    int64_t blocks = out->inputs[WEIGHTS]->sizes[0] / BLOCK_VALUES, bands = out->sizes[0] / TILE_ROWS;
    int64_t groups = (count + COLUMNS_AT_ONCE - 1) / COLUMNS_AT_ONCE;
    int64_t band_bytes = blocks * tile_bytes(bits);
    // Each thread quantises them all, which is quicker than waiting for the others.
    Activations columns[groups][blocks][COLUMNS_AT_ONCE];
    for (int64_t at = 0; at < count; at++) {
        const float *numbers = row_of(out->inputs[ACTIVATIONS], first + at, 0, 0);
        for (int64_t block = 0; block < blocks; block++) {
            Activations *place = &columns[at / COLUMNS_AT_ONCE][block][at % COLUMNS_AT_ONCE];
            quantise(numbers + block * BLOCK_VALUES, bits, place);
        }
    }
    Band band = {.blocks = blocks, .result_stride = out->strides[1] / sizeof(float)};
    band.pace = (tile_bytes(bits) + groups - 1) / groups;
    int64_t end = bands * (thread->index + 1) / thread->count;
    for (int64_t at = bands * thread->index / thread->count; at < end; at++) {
        band.tiles = tiles + at * band_bytes;
        band.ahead = band.tiles + (groups == 1 ? PREFETCH_BYTES : band_bytes);
        for (int64_t done = 0; done < count; done += COLUMNS_AT_ONCE) {
            float *results = (float *)row_of(out, first + done, 0, 0) + at * TILE_ROWS;
            const Activations *group = columns[done / COLUMNS_AT_ONCE][0];
            WITH_CONSTANT_COUNT(count - done, multiply_columns, &band, group, results, bits);
        }
    }
}

static bool is_plain(const Tensor *out) {
    const Tensor *weights = out->inputs[WEIGHTS], *activations = out->inputs[ACTIVATIONS];
    return (weights->type == GGML_Q8_0 || weights->type == GGML_Q5_0) && out->type == GGML_F32
           && activations->type == GGML_F32 && activations->strides[0] == sizeof(float)
           && out->sizes[2] * out->sizes[3] == 1 && out->sizes[0] % TILE_ROWS == 0
           && weights->sizes[0] >= BLOCK_VALUES && weights->sizes[0] <= MOST_BLOCKS * BLOCK_VALUES;
}

bool multiply_packed(const Thread *thread, Tensor *out) {
    Tensor *weights = out->inputs[WEIGHTS];
    int bits = weights->type == GGML_Q5_0 ? 5 : is_output_layer(weights) ? 4 : 8;
    const char *tiles = is_plain(out) ? packed_tiles(thread, weights, bits) : NULL;
    if (!tiles) return false;
    int64_t fitting = USUAL_BLOCKS * BLOCK_VALUES / weights->sizes[0];
    int64_t most = fitting < LEAST_COLUMNS ? LEAST_COLUMNS : fitting - fitting % LEAST_COLUMNS;
    for (int64_t first = 0; first < out->sizes[1]; first += most) {
        int64_t count = out->sizes[1] - first < most ? out->sizes[1] - first : most;
        if (bits == 8) multiply_part(thread, out, tiles, first, count, 8);
        else if (bits == 5) multiply_part(thread, out, tiles, first, count, 5);
        else multiply_part(thread, out, tiles, first, count, 4);
    }
    if (bits == 4) refine_top_logits(thread, out);
    return true;
}
