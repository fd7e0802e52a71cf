// Q4_K and Q6_K weights times Q8_K activations: the products of a Q4_K_M model.
//
// A few rows are unpacked to one byte a weight, with one row in each lane. That is done once for
// all the tokens of a batch.

#include "ggml_types.h"
#include "lanes.h"

enum { QUADS = K_VALUES / 4, MOST_GROUPS = 16 };
enum { MOST_SUMMARIES = 2048 };

// One block of each of LANES rows. Only Q4_K has minimums.
typedef struct { Ints quads[QUADS]; Floats scales[MOST_GROUPS], minimums[MOST_GROUPS / 2]; } Unpacked;
// For each group of a block of activations: its sum for Q4_K, and what undoes the 32 for Q6_K.
typedef union { float sums[MOST_GROUPS / 2]; int32_t offsets[MOST_GROUPS]; } Summary;

typedef struct {
    const BlockQ8K *blocks;
    int64_t stride;
    const Summary *summaries;
    int64_t summary_stride;
    float *results;
    int64_t result_stride;
} Columns;

INLINE void unpack_q4(const BlockQ4K *rows, int64_t stride, const char *next, Unpacked *out) {
    Ints head[4], pairs[4];
    load_quads(rows, stride, head);
    Floats scale = gather_halves(&rows->scale, stride);
    Floats minimum_scale = gather_halves(&rows->minimum_scale, stride);
    for (int at = 0; at < 4; at++) {
        // The last four groups keep their top two bits in the bytes of the first four.
        Ints late_scale = masked_bits(head[3], 8 * at, 15) | masked_bits(head[1], 8 * at + 2, 48);
        Ints late_minimum = masked_bits(head[3], 8 * at + 4, 15) | masked_bits(head[2], 8 * at + 2, 48);
        out->scales[at] = scale * WIDE(cvtepi32_ps)(masked_bits(head[1], 8 * at, 63));
        out->minimums[at] = minimum_scale * WIDE(cvtepi32_ps)(masked_bits(head[2], 8 * at, 63));
        out->scales[at + 4] = scale * WIDE(cvtepi32_ps)(late_scale);
        out->minimums[at + 4] = minimum_scale * WIDE(cvtepi32_ps)(late_minimum);
    }
    for (int strip = 0; strip < 8; strip++) {
        next = prefetch(next, LANES * sizeof(BlockQ4K) / 8);
        load_quads(rows->values + 16 * strip, stride, pairs);
        Ints *quads = out->quads + 16 * (strip / 2) + 4 * (strip % 2);
        for (int at = 0; at < 4; at++) {
            quads[at] = masked_bits(pairs[at], 0, 0x0f0f0f0f);
            quads[at + 8] = masked_bits(pairs[at], 4, 0x0f0f0f0f);
        }
    }
}

INLINE void unpack_q6(const BlockQ6K *rows, int64_t stride, const char *next, Unpacked *out) {
    Ints groups[4], low[2][4], high[4];
    load_quads(rows->groups, stride, groups);
    Floats scale = gather_halves(&rows->scale, stride);
    for (int at = 0; at < MOST_GROUPS; at++) {
        Ints own = WIDE(srai_epi32)(WIDE(slli_epi32)(groups[at / 4], 24 - 8 * (at % 4)), 24);
        out->scales[at] = scale * WIDE(cvtepi32_ps)(own);
    }
    for (int strip = 0; strip < 4; strip++) {
        int half = strip / 2, start = 16 * (strip % 2);
        load_quads(rows->low_bits + 64 * half + start, stride, low[0]);
        load_quads(rows->low_bits + 64 * half + start + 32, stride, low[1]);
        load_quads(rows->high_bits + 32 * half + start, stride, high);
        for (int part = 0; part < 4; part++) {
            next = prefetch(next, LANES * sizeof(BlockQ6K) / 16);
            for (int at = 0; at < 4; at++) {
                Ints top = WIDE(slli_epi32)(masked_bits(high[at], 2 * part, 0x03030303), 4);
                Ints bottom = masked_bits(low[part % 2][at], 4 * (part / 2), 0x0f0f0f0f);
                out->quads[32 * half + 8 * part + start / 4 + at] = top | bottom;
            }
        }
    }
}

INLINE Summary summarise(const BlockQ8K *block, bool is_q4) {
    Summary summary;
    for (int at = 0; at < MOST_GROUPS / (1 + is_q4); at++) {
        if (is_q4) summary.sums[at] = block->sums[2 * at] + block->sums[2 * at + 1];
        else summary.offsets[at] = -32 * block->sums[at];
    }
    return summary;
}

// Inlined with a constant `count` and `is_q4`, so that the sums live in registers.
INLINE void multiply_columns(const Unpacked *weights, Columns columns, bool is_q4, int count) {
    const int group_quads = is_q4 ? 8 : 4, at_once = is_q4 ? QUADS_OF_4_BITS : QUADS_OF_6_BITS;
    Floats sums[COLUMNS_AT_ONCE];
    for (int at = 0; at < count; at++) sums[at] = WIDE(setzero_ps)();
    for (int group = 0; group < QUADS / group_quads; group++) {
        Ints dots[COLUMNS_AT_ONCE];
        for (int at = 0; at < count; at++) {
            const Summary *summary = columns.summaries + at * columns.summary_stride;
            dots[at] = WIDE(set1_epi32)(is_q4 ? 0 : summary->offsets[group]);
            if (is_q4) sums[at] -= weights->minimums[group] * summary->sums[group];
        }
        for (int step = 0; step < group_quads; step += at_once) {
            int quad = group * group_quads + step;
            for (int at = 0; at < count; at++) {
                const int8_t *values = columns.blocks[at * columns.stride].values + 4 * quad;
                dots[at] = add_small_products(dots[at], weights->quads + quad, values, at_once);
            }
        }
        for (int at = 0; at < count; at++) {
            sums[at] += WIDE(cvtepi32_ps)(dots[at]) * weights->scales[group];
        }
    }
    for (int at = 0; at < count; at++) {
        float *results = columns.results + at * columns.result_stride;
        Floats share = sums[at] * columns.blocks[at * columns.stride].scale;
        WIDE(storeu_ps)(results, WIDE(loadu_ps)(results) + share);
    }
}

INLINE Columns moved(Columns columns, int64_t by_columns, int64_t by_blocks) {
    columns.blocks += by_columns * columns.stride + by_blocks;
    columns.summaries += by_columns * columns.summary_stride + by_blocks;
    columns.results += by_columns * columns.result_stride;
    return columns;
}

// `stride` is in bytes.
INLINE void multiply_rows(const char *rows, int64_t stride, int64_t blocks, Columns columns,
                          int64_t count, bool is_q4) {
    const int64_t block_bytes = is_q4 ? sizeof(BlockQ4K) : sizeof(BlockQ6K);
    for (int64_t at = 0; at < count; at++) {
        WIDE(storeu_ps)(columns.results + at * columns.result_stride, WIDE(setzero_ps)());
    }
    for (int64_t block = 0; block < blocks; block++) {
        Unpacked weights;
        // A share of the next rows is prefetched meanwhile. All at once, it would stall.
        const char *next = rows + LANES * (stride + block * block_bytes);
        if (is_q4) unpack_q4((const BlockQ4K *)rows + block, stride, next, &weights);
        else unpack_q6((const BlockQ6K *)rows + block, stride, next, &weights);
        for (int64_t done = 0; done < count; done += COLUMNS_AT_ONCE) {
            Columns some = moved(columns, done, block);
            WITH_CONSTANT_COUNT(count - done, multiply_columns, &weights, some, is_q4);
        }
    }
}

bool multiply_k_quants(const Thread *thread, int64_t rows, int64_t columns, int64_t blocks,
                       const void *weights, int64_t weight_stride, const void *activations,
                       int64_t activation_stride, void *results, int64_t result_stride,
                       int weight_type, int activation_type, int result_type) {
    bool is_q4 = weight_type == GGML_Q4_K;
    bool is_known = (is_q4 || weight_type == GGML_Q6_K) && activation_type == GGML_Q8_K;
    if (!is_known || result_type != GGML_F32 || rows % LANES || blocks < 1 || blocks > MOST_SUMMARIES) {
        return false;
    }
    int64_t stride = weight_stride * (is_q4 ? sizeof(BlockQ4K) : sizeof(BlockQ6K));
    int64_t first_row = share_start(rows, thread->index, thread->count);
    int64_t end_row = share_start(rows, thread->index + 1, thread->count);
    int64_t most = MOST_SUMMARIES / blocks;
    Summary summaries[MOST_SUMMARIES];
    for (int64_t first = 0; first < columns; first += most) {
        int64_t count = columns - first < most ? columns - first : most;
        const BlockQ8K *part = (const BlockQ8K *)activations + first * activation_stride;
        for (int64_t at = 0; at < count * blocks; at++) {
            summaries[at] = summarise(part + at / blocks * activation_stride + at % blocks, is_q4);
        }
        for (int64_t row = first_row; row < end_row; row += LANES) {
            float *corner = (float *)results + first * result_stride + row;
            Columns all = {part, activation_stride, summaries, blocks, corner, result_stride};
            const char *start = (const char *)weights + row * stride;
            if (is_q4) multiply_rows(start, stride, blocks, all, count, true);
            else multiply_rows(start, stride, blocks, all, count, false);
        }
    }
    return true;
}
