// Q8_0 weights times Q8_0 activations, in place of llama.cpp's `llamafile_sgemm`.
//
// llama.cpp pays for a block's scale once for every 32 products. Here a few rows are transposed
// on the fly, so that a vector holds one row in each lane and the scales are applied to all at once.

#include <stdbool.h>

#include "ggml_types.h"
#include "lanes.h"

enum { QUADS = BLOCK_VALUES / 4 };
// The transposed blocks of one panel stay in the first-level cache.
enum { PANEL_BLOCKS = 32, MOST_SUMMARIES = 16384 };

// One block of each of LANES rows.
typedef struct { Ints quads[QUADS]; Floats scales; } Transposed;
// Of a block of activations. `offset` takes the weights' BIAS out again.
typedef struct { float scale; int32_t offset; } Summary;

typedef struct {
    const Block *blocks;
    int64_t stride;
    const Summary *summaries;
    int64_t summary_stride;
    float *results;
    int64_t result_stride;
} Columns;

// LANES rows, from one block on. The first group of columns transposes them for the others.
typedef struct {
    const Block *rows;
    int64_t stride;
    int size;
    bool is_first, is_transposed;
    // The next rows are prefetched at an even pace, so that memory and arithmetic work at once.
    const char *ahead;
    int64_t pace;
    Transposed blocks[PANEL_BLOCKS];
} Panel;

// llama.cpp's own function, which takes whatever this one does not.
Sgemm *ghostfill_stock_sgemm;
// For the weights of Q4_K_M, in `matmul_k.c`. It returns false for any others.
Sgemm multiply_k_quants;
// When set, every kernel passes all its work on to llama.cpp.
bool ghostfill_is_off;

static inline Summary summarise(const Block *block) {
    __m256i values = _mm256_loadu_si256((const __m256i *)block->values);
    __m256i sums = _mm256_sad_epu8(values ^ _mm256_set1_epi8(-128), _mm256_setzero_si256());
    int32_t sum = (int32_t)(sums[0] + sums[1] + sums[2] + sums[3]) - 128 * BLOCK_VALUES;
    return (Summary){_cvtsh_ss(block->scale), -BIAS * sum};
}

static inline void transpose(const Block *rows, int64_t stride, Transposed *out) {
    load_quads(rows->values, stride * sizeof(Block), out->quads);
    load_quads(rows->values + 16, stride * sizeof(Block), out->quads + 4);
    for (int quad = 0; quad < QUADS; quad++) out->quads[quad] ^= WIDE(set1_epi8)(-BIAS);
    out->scales = gather_halves(&rows->scale, stride * sizeof(Block));
}

// Inlined with a constant `count`, so that the sums live in registers.
static inline __attribute__((always_inline)) void multiply_columns(Panel *panel, Columns columns,
                                                                   int count) {
    Floats sums[COLUMNS_AT_ONCE];
    for (int at = 0; at < count; at++) {
        float *results = columns.results + at * columns.result_stride;
        sums[at] = panel->is_first ? WIDE(setzero_ps)() : WIDE(loadu_ps)(results);
    }
    for (int block = 0; block < panel->size; block++) {
        Transposed *weights = &panel->blocks[block];
        panel->ahead = prefetch(panel->ahead, panel->pace);
        if (!panel->is_transposed) transpose(panel->rows + block, panel->stride, weights);
        const Summary *summaries = columns.summaries + block;
        Ints dots[COLUMNS_AT_ONCE];
        for (int at = 0; at < count; at++) {
            dots[at] = WIDE(set1_epi32)(summaries[at * columns.summary_stride].offset);
        }
        // The columns take turns, so that none waits for its own last product.
        for (int quad = 0; quad < QUADS; quad++) {
            for (int at = 0; at < count; at++) {
                Ints four = repeated_quad(columns.blocks[at * columns.stride + block].values + 4 * quad);
                dots[at] = add_dot_products(dots[at], weights->quads[quad], four);
            }
        }
        for (int at = 0; at < count; at++) {
            Floats scales = weights->scales * summaries[at * columns.summary_stride].scale;
            sums[at] = WIDE(fmadd_ps)(WIDE(cvtepi32_ps)(dots[at]), scales, sums[at]);
        }
    }
    for (int at = 0; at < count; at++) {
        WIDE(storeu_ps)(columns.results + at * columns.result_stride, sums[at]);
    }
}

static inline Columns moved(Columns columns, int64_t by_columns, int64_t by_blocks) {
    columns.blocks += by_columns * columns.stride + by_blocks;
    columns.summaries += by_columns * columns.summary_stride + by_blocks;
    columns.results += by_columns * columns.result_stride;
    return columns;
}

static void multiply_rows(const Block *rows, int64_t stride, int64_t blocks, Columns columns,
                          int64_t count) {
    int64_t groups = (count + COLUMNS_AT_ONCE - 1) / COLUMNS_AT_ONCE;
    Panel panel;
    panel.stride = stride;
    panel.ahead = (const char *)(rows + LANES * stride);
    panel.pace = (LANES * sizeof(Block) + groups - 1) / groups;
    for (int64_t start = 0; start < blocks; start += PANEL_BLOCKS) {
        panel.rows = rows + start;
        panel.size = blocks - start < PANEL_BLOCKS ? (int)(blocks - start) : PANEL_BLOCKS;
        panel.is_first = !start;
        for (int64_t done = 0; done < count; done += COLUMNS_AT_ONCE) {
            panel.is_transposed = done;
            WITH_CONSTANT_COUNT(count - done, multiply_columns, &panel, moved(columns, done, start));
        }
    }
}

bool llamafile_sgemm(const Thread *thread, int64_t rows, int64_t columns, int64_t blocks,
                     const void *weights, int64_t weight_stride, const void *activations,
                     int64_t activation_stride, void *results, int64_t result_stride,
                     int weight_type, int activation_type, int result_type) {
    if (!ghostfill_is_off
        && multiply_k_quants(thread, rows, columns, blocks, weights, weight_stride, activations,
                             activation_stride, results, result_stride, weight_type,
                             activation_type, result_type)) {
        return true;
    }
    bool is_q8 = weight_type == GGML_Q8_0 && activation_type == GGML_Q8_0 && result_type == GGML_F32;
    if (ghostfill_is_off || !is_q8 || rows % LANES || blocks < 1 || blocks > MOST_SUMMARIES) {
        return ghostfill_stock_sgemm
               && ghostfill_stock_sgemm(thread, rows, columns, blocks, weights, weight_stride,
                                        activations, activation_stride, results, result_stride,
                                        weight_type, activation_type, result_type);
    }
    int64_t first_row = share_start(rows, thread->index, thread->count);
    int64_t end_row = share_start(rows, thread->index + 1, thread->count);
    int64_t most = MOST_SUMMARIES / blocks;
    Summary summaries[MOST_SUMMARIES];
    for (int64_t first = 0; first < columns; first += most) {
        int64_t count = columns - first < most ? columns - first : most;
        const Block *part = (const Block *)activations + first * activation_stride;
        for (int64_t column = 0; column < count; column++) {
            for (int64_t block = 0; block < blocks; block++) {
                summaries[column * blocks + block] = summarise(part + column * activation_stride + block);
            }
        }
        for (int64_t row = first_row; row < end_row; row += LANES) {
            float *corner = (float *)results + first * result_stride + row;
            Columns all = {part, activation_stride, summaries, blocks, corner, result_stride};
            multiply_rows((const Block *)weights + row * weight_stride, weight_stride, blocks, all, count);
        }
    }
    return true;
}
