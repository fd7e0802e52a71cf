// Attention over 16-bit keys and values, in place of `ggml_compute_forward_flash_attn_ext`.
//
// For a batch under 64 tokens, llama.cpp visits one cell of the cache at a time for each head.
// Here LANES cells are read at once, and once for all the heads that share them.

#include <math.h>
#include <stdbool.h>

#include "ggml_types.h"
#include "lanes.h"

// With CELL_LISTS, a mask covers only the cells that are listed for its slice of the batch.
enum { QUERIES, KEYS, VALUES, MASK, SINKS, CELL_LISTS };
enum { SCALE, POSITION_BIAS, SOFT_CAP };
// These bound what lies on the stack.
enum { WIDEST_HEAD = 256, LARGEST_GROUP = 32 };
// Minus infinity in 16 bits: the mask of a cell that the token must not see.
enum { HIDDEN = 0xfc00 };

// One token, and one group of the heads that share their keys and values.
typedef struct {
    int64_t slice, token, group;
} Task;

// A softmax that is built up as the cells go by. The sums are relative to the top score so far.
typedef struct {
    const float *query;
    float top, weights[LANES];
    Floats weight_sums;
    Floats sums[WIDEST_HEAD / LANES];
} Head;

// Up to LANES cells. Each of `keys` and `values` holds one stretch of LANES numbers for every cell.
typedef struct {
    int count;
    float masks[LANES];
    Floats keys[WIDEST_HEAD / LANES][LANES], values[WIDEST_HEAD / LANES][LANES];
} Cells;

// llama.cpp's own function, which takes whatever this one does not.
void (*ghostfill_stock_attention)(const Thread *, Tensor *);

// In each strip of the result, the sums of that strip of four vectors.
static inline Floats sum_within_strips(const Floats *four) {
    Floats first = WIDE(unpacklo_ps)(four[0], four[1]) + WIDE(unpackhi_ps)(four[0], four[1]);
    Floats second = WIDE(unpacklo_ps)(four[2], four[3]) + WIDE(unpackhi_ps)(four[2], four[3]);
    return WIDE(shuffle_ps)(first, second, 0x44) + WIDE(shuffle_ps)(first, second, 0xee);
}

static inline Floats score(const Head *head, const Cells *cells, int stretches) {
    Floats products[LANES] = {0}, partial[LANES / 4];
    for (int stretch = 0; stretch < stretches; stretch++) {
        Floats query = WIDE(loadu_ps)(head->query + stretch * LANES);
        for (int cell = 0; cell < LANES; cell++) {
            products[cell] = WIDE(fmadd_ps)(query, cells->keys[stretch][cell], products[cell]);
        }
    }
    for (int at = 0; at < LANES / 4; at++) partial[at] = sum_within_strips(products + 4 * at);
    return sum_across_strips(partial);
}

// Turns scores into weights, having raised the top score if one of them is higher.
static inline void weigh(Head *head, Floats scores, int stretches) {
    if (is_any_above(scores, head->top)) {
        float top = head->top;
        for (int cell = 0; cell < LANES; cell++) top = scores[cell] > top ? scores[cell] : top;
        Floats fade = exponential(WIDE(set1_ps)(head->top - top));
        head->top = top;
        head->weight_sums *= fade;
        for (int stretch = 0; stretch < stretches; stretch++) head->sums[stretch] *= fade;
    }
    Floats weights = exponential(scores - head->top);
    head->weight_sums += weights;
    WIDE(storeu_ps)(head->weights, weights);
}

static inline void add_values(Head *head, const Cells *cells, int stretches) {
    for (int stretch = 0; stretch < stretches; stretch++) {
        Floats sums[4] = {head->sums[stretch]};
        for (int cell = 0; cell < LANES; cell++) {
            sums[cell % 4] += cells->values[stretch][cell] * head->weights[cell];
        }
        head->sums[stretch] = (sums[0] + sums[1]) + (sums[2] + sums[3]);
    }
}

// Each stage is done for all the heads before the next, so that their waits overlap.
static void attend(Head *heads, int size, const Cells *cells, int stretches, float scale) {
    Floats scores[LARGEST_GROUP], masks = WIDE(loadu_ps)(cells->masks);
    for (int at = 0; at < size; at++) scores[at] = score(&heads[at], cells, stretches) * scale + masks;
    for (int at = 0; at < size; at++) weigh(&heads[at], scores[at], stretches);
    for (int at = 0; at < size; at++) add_values(&heads[at], cells, stretches);
}

static inline void *row_of(const Tensor *tensor, int64_t row, int64_t layer, int64_t slice) {
    const size_t *strides = tensor->strides;
    return tensor->data + row * strides[1] + layer * strides[2] + slice * strides[3];
}

// Fills `cells` with the next that the token sees, from `at` on. Returns where to go on from.
static int64_t gather(const Tensor *out, Task task, int64_t at, Cells *cells) {
    const Tensor *keys = out->inputs[KEYS], *values = out->inputs[VALUES];
    const Tensor *mask = out->inputs[MASK], *lists = out->inputs[CELL_LISTS];
    const uint16_t *masks = row_of(mask, task.token, 0, task.slice);
    const int32_t *listed = lists ? row_of(lists, task.slice, 0, 0) : NULL;
    int stretches = keys->sizes[0] / LANES, count = 0;
    for (; at < mask->sizes[0] && count < LANES; at++) {
        int64_t cell = listed ? listed[at] : at;
        if (masks[at] == HIDDEN || cell < 0) continue;
        const uint16_t *key = row_of(keys, cell, task.group, 0);
        const uint16_t *value = row_of(values, cell, task.group, 0);
        for (int stretch = 0; stretch < stretches; stretch++) {
            cells->keys[stretch][count] = load_halves(key + stretch * LANES);
            cells->values[stretch][count] = load_halves(value + stretch * LANES);
        }
        cells->masks[count++] = _cvtsh_ss(masks[at]);
    }
    for (cells->count = count; count < LANES; count++) {
        cells->masks[count] = -INFINITY;
        for (int stretch = 0; stretch < stretches; stretch++) {
            cells->keys[stretch][count] = cells->values[stretch][count] = WIDE(setzero_ps)();
        }
    }
    return at;
}

static void attend_in_group(Tensor *out, Task task, int size) {
    int stretches = out->sizes[0] / LANES;
    int64_t first = task.group * size;
    Head heads[LARGEST_GROUP];
    for (int at = 0; at < size; at++) {
        const float *query = row_of(out->inputs[QUERIES], task.token, first + at, task.slice);
        heads[at] = (Head){.query = query, .top = -INFINITY};
    }
    Cells cells;
    for (int64_t next = 0; next = gather(out, task, next, &cells), cells.count;) {
        attend(heads, size, &cells, stretches, out->parameters[SCALE]);
    }
    for (int at = 0; at < size; at++) {
        float total = 0, *result = row_of(out, first + at, task.token, task.slice);
        for (int lane = 0; lane < LANES; lane++) total += heads[at].weight_sums[lane];
        for (int stretch = 0; stretch < stretches; stretch++) {
            Floats mean = heads[at].sums[stretch] * (total == 0 ? 0 : 1 / total);
            WIDE(storeu_ps)(result + stretch * LANES, mean);
        }
    }
}

extern bool ghostfill_is_off;

static bool is_plain(const Tensor *out) {
    const Tensor *queries = out->inputs[QUERIES], *keys = out->inputs[KEYS];
    const Tensor *values = out->inputs[VALUES], *mask = out->inputs[MASK];
    int64_t width = keys->sizes[0];
    return !out->inputs[SINKS] && out->parameters[POSITION_BIAS] == 0
           && out->parameters[SOFT_CAP] == 0 && keys->sizes[3] == 1 && values->sizes[3] == 1
           && queries->type == GGML_F32 && keys->type == GGML_F16 && values->type == GGML_F16
           && mask && mask->type == GGML_F16 && mask->sizes[2] == 1
           && mask->sizes[3] == queries->sizes[3]
           && values->sizes[0] == width && width % LANES == 0 && width <= WIDEST_HEAD
           && values->sizes[2] == keys->sizes[2]
           && queries->sizes[2] <= LARGEST_GROUP * keys->sizes[2];
}

void ggml_compute_forward_flash_attn_ext(const Thread *thread, Tensor *out) {
    if (ghostfill_is_off || !is_plain(out)) {
        ghostfill_stock_attention(thread, out);
        return;
    }
    const Tensor *queries = out->inputs[QUERIES];
    int64_t tokens = queries->sizes[1], slices = queries->sizes[3];
    int64_t groups = out->inputs[KEYS]->sizes[2];
    // Later tokens see more cells, so the threads take turns rather than halves.
    for (int64_t at = thread->index; at < groups * slices * tokens; at += thread->count) {
        Task task = {at / tokens % slices, at % tokens, at / tokens / slices};
        attend_in_group(out, task, queries->sizes[2] / groups);
    }
}
