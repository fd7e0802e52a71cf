// The output layer is over a quarter of a small model, and nearly all of its logits do not matter.
// So they are estimated from four bits of each weight, and only the highest are computed in full.

#include "lanes.h"
#include "packed.h"

// Every so many estimates are looked at, and those that rank among the top few set the bar.
// That refines about SAMPLE_STEP * TOP_SAMPLES rows.
enum { SAMPLE_STEP = 31, TOP_SAMPLES = 64 };
// In a smaller vocabulary, too many of the rows would be read twice.
enum { LEAST_ROWS = 16384 };
enum { TOKENS_AT_ONCE = 16 };

bool is_output_layer(const Tensor *weights) {
    // Where the two are tied, the embeddings are the output layer too.
    return weights->sizes[1] >= LEAST_ROWS
           && !(strcmp(weights->name, "output.weight") && strcmp(weights->name, "token_embd.weight"));
}

static float bar_of(const float *logits, int64_t rows) {
    // Highest first.
    float top[TOP_SAMPLES];
    for (int at = 0; at < TOP_SAMPLES; at++) top[at] = -INFINITY;
    for (int64_t row = 0; row < rows; row += SAMPLE_STEP) {
        if (!(logits[row] > top[TOP_SAMPLES - 1])) continue;
        int at = TOP_SAMPLES - 1;
        for (; at && top[at - 1] < logits[row]; at--) top[at] = top[at - 1];
        top[at] = logits[row];
    }
    return top[TOP_SAMPLES - 1];
}

static float exact_logit(const Tensor *matrix, int64_t row, const Block *activations) {
    const Block *weights = row_of(matrix, row, 0, 0);
    __m256 sums = _mm256_setzero_ps();
    for (int64_t at = 0; at < matrix->sizes[0] / BLOCK_VALUES; at++) {
        __m256i left = _mm256_loadu_si256((const __m256i *)weights[at].values);
        __m256i right = _mm256_loadu_si256((const __m256i *)activations[at].values);
        __m256i pairs = _mm256_maddubs_epi16(_mm256_abs_epi8(left), _mm256_sign_epi8(right, left));
        __m256 dots = _mm256_cvtepi32_ps(_mm256_madd_epi16(pairs, _mm256_set1_epi16(1)));
        sums += dots * (_cvtsh_ss(weights[at].scale) * _cvtsh_ss(activations[at].scale));
    }
    return ((sums[0] + sums[1]) + (sums[2] + sums[3])) + ((sums[4] + sums[5]) + (sums[6] + sums[7]));
}

static void refine(const Thread *thread, Tensor *out, int64_t token, float bar) {
    const Tensor *weights = out->inputs[WEIGHTS];
    const float *numbers = row_of(out->inputs[ACTIVATIONS], token, 0, 0);
    int64_t blocks = weights->sizes[0] / BLOCK_VALUES, pending = -1;
    Block activations[blocks];
    for (int64_t at = 0; at < blocks; at++) quantise_block(numbers + at * BLOCK_VALUES, &activations[at]);
    float *logits = row_of(out, token, 0, 0);
    // Likely tokens have low ids, so the threads take turns rather than halves.
    int64_t step = thread->count * TILE_ROWS;
    for (int64_t start = thread->index * TILE_ROWS; start < out->sizes[0]; start += step) {
        uint32_t above = 0;
        for (int at = 0; at < TILE_ROWS; at += LANES) {
            above |= lanes_not_below(WIDE(loadu_ps)(logits + start + at), bar) << at;
        }
        for (; above; above &= above - 1) {
            // Each row is fetched while the one before it is multiplied.
            int64_t row = start + __builtin_ctz(above);
            prefetch(row_of(weights, row, 0, 0), weights->strides[1]);
            if (pending >= 0) logits[pending] = exact_logit(weights, pending, activations);
            pending = row;
        }
    }
    if (pending >= 0) logits[pending] = exact_logit(weights, pending, activations);
}

void refine_top_logits(const Thread *thread, Tensor *out) {
    for (int64_t first = 0; first < out->sizes[1]; first += TOKENS_AT_ONCE) {
        int64_t count = out->sizes[1] - first < TOKENS_AT_ONCE ? out->sizes[1] - first : TOKENS_AT_ONCE;
        float bars[TOKENS_AT_ONCE];
        // Each thread finds the same bars, from estimates that are all written and none replaced.
        ghostfill_barrier(thread->pool);
        for (int at = 0; at < count; at++) {
            bars[at] = bar_of(row_of(out, first + at, 0, 0), out->sizes[0]);
        }
        ghostfill_barrier(thread->pool);
        for (int at = 0; at < count; at++) refine(thread, out, first + at, bars[at]);
    }
}
