// All that decoding needs from a row of logits, in one call. numpy takes six passes for it.

#include "lanes.h"

// A row's highest logit, the sum of exp(logit - top), and how many ids were listed.
typedef struct {
    float top, sum;
    int64_t listed;
} Summary;

static inline float higher(float first, float second) {
    return first > second ? first : second;
}

// Copies the logits to `kept`, and lists those within `margin` of the top in `ids`.
// A logit that is not a number makes the sum none.
Summary ghostfill_summarise(const float *logits, int64_t count, float margin, float *kept,
                            int64_t *ids) {
    int64_t whole = count / LANES * LANES;
    Floats tops = WIDE(set1_ps)(-INFINITY), sums = {0};
    for (int64_t at = 0; at < whole; at += LANES) {
        Floats some = WIDE(loadu_ps)(logits + at);
        prefetch((const char *)(logits + at) + 2048, 1);
        WIDE(storeu_ps)(kept + at, some);
        tops = WIDE(max_ps)(some, tops);
    }
    Summary found = {-INFINITY};
    for (int lane = 0; lane < LANES; lane++) found.top = higher(tops[lane], found.top);
    for (int64_t at = whole; at < count; at++) found.top = higher(kept[at] = logits[at], found.top);
    for (int64_t at = 0; at < whole; at += LANES) {
        Floats below = WIDE(loadu_ps)(logits + at) - found.top;
        uint32_t likely = lanes_not_below(below, -margin);
        sums += likely ? exponential(below) : rough_exponential(below);
        for (; likely; likely &= likely - 1) ids[found.listed++] = at + __builtin_ctz(likely);
    }
    for (int lane = 0; lane < LANES; lane++) found.sum += sums[lane];
    for (int64_t at = whole; at < count; at++) {
        found.sum += exponential(WIDE(set1_ps)(logits[at] - found.top))[0];
        if (logits[at] - found.top >= -margin) ids[found.listed++] = at;
    }
    return found;
}
