// The normaliser of a row of logits. numpy needs three passes over the row for it, and a copy.

#include "lanes.h"

// Returns the sum of exp(logit - top). `count` is a multiple of 16, and no logit is above `top`.
float ghostfill_sum_of_exponentials(const float *logits, int64_t count, float top) {
    Floats sums = WIDE(setzero_ps)();
    for (int64_t at = 0; at < count; at += LANES) {
        sums += exponential(WIDE(loadu_ps)(logits + at) - top);
    }
    float sum = 0;
    for (int lane = 0; lane < LANES; lane++) sum += sums[lane];
    return sum;
}
