// Attention over 16-bit keys and values, in place of `ggml_compute_forward_flash_attn_ext`.
//
// For a batch under 64 tokens, llama.cpp visits one cell of the cache at a time for each head.
// Here each lane holds a query, so a cell is read once for several tokens and all their heads.

#include "ggml_types.h"
#include "lanes.h"

// With CELL_LISTS, a mask covers only the cells that are listed for its slice of the batch.
enum { QUERIES, KEYS, VALUES, MASK, SINKS, CELL_LISTS };
enum { SCALE, POSITION_BIAS, SOFT_CAP };
// These bound what lies on the stack.
enum { WIDEST_HEAD = 256, MOST_VECTORS = 2, MOST_QUERIES = MOST_VECTORS * LANES, CELLS = 32 };
// How many sums are kept in registers.
enum { SUMS = 8 };
// Minus infinity in 16 bits: the mask of a cell that the token must not see.
enum { HIDDEN = 0xfc00, MASKS_AT_ONCE = 16 };

typedef int32_t Flags __attribute__((vector_size(sizeof(Floats))));

// Some queries of one group of the heads that share their keys and values, token by token.
typedef struct {
    const Tensor *out;
    int64_t slice, group, first;
    int count, heads, width;
    // The mask of each query, and of each different token.
    const uint16_t *masks[MOST_QUERIES], *token_masks[MOST_QUERIES];
    int tokens;
} Task;

// A softmax that is built up as the cells go by. The sums are relative to the top score so far.
typedef struct {
    Floats top[MOST_VECTORS], weight_sums[MOST_VECTORS];
    Floats queries[WIDEST_HEAD][MOST_VECTORS], sums[WIDEST_HEAD][MOST_VECTORS];
} Softmax;

typedef struct {
    int count;
    // Each is the cell's mask at first, then its score, and then its weight.
    Floats weights[CELLS][MOST_VECTORS];
    // `width` numbers for each cell.
    float keys[CELLS * WIDEST_HEAD], values[CELLS * WIDEST_HEAD];
} Cells;

// llama.cpp's own function, which takes whatever this one does not.
void (*ghostfill_stock_attention)(const Thread *, Tensor *);

INLINE Floats where(Flags is_wanted, Floats wanted, Floats other) {
    return (Floats)((is_wanted & (Flags)wanted) | (~is_wanted & (Flags)other));
}

INLINE void score(const Softmax *softmax, Cells *cells, int width, int vectors) {
    for (int first = 0; first < cells->count; first += SUMS / vectors) {
        Floats sums[SUMS] = {0};
        for (int place = 0; place < width; place++) {
            UNROLLED for (int at = 0; at < SUMS; at++) {
                float key = cells->keys[(first + at / vectors) * width + place];
                sums[at] += softmax->queries[place][at % vectors] * key;
            }
        }
        UNROLLED for (int at = 0; at < SUMS; at++) {
            Floats *mask = &cells->weights[first + at / vectors][at % vectors];
            *mask = where(*mask == -INFINITY, *mask, *mask + sums[at]);
        }
    }
}

// Turns scores into weights. Returns the factor that brings earlier sums to the new top score.
INLINE Floats weigh(Softmax *softmax, Cells *cells, int vector) {
    Floats top = softmax->top[vector], sum = {0};
    for (int at = 0; at < cells->count; at++) top = WIDE(max_ps)(cells->weights[at][vector], top);
    for (int at = 0; at < cells->count; at++) {
        Floats *weight = &cells->weights[at][vector];
        sum += *weight = where(*weight == -INFINITY, (Floats){0}, exponential(*weight - top));
    }
    Floats fade = exponential(softmax->top[vector] - top);
    softmax->top[vector] = top;
    softmax->weight_sums[vector] = softmax->weight_sums[vector] * fade + sum;
    return fade;
}

INLINE void attend(Softmax *softmax, Cells *cells, int width, int vectors) {
    Floats fades[MOST_VECTORS];
    score(softmax, cells, width, vectors);
    for (int at = 0; at < vectors; at++) fades[at] = weigh(softmax, cells, at);
    for (int first = 0; first < width; first += SUMS / vectors) {
        Floats sums[SUMS];
        UNROLLED for (int at = 0; at < SUMS; at++) {
            sums[at] = softmax->sums[first + at / vectors][at % vectors] * fades[at % vectors];
        }
        for (int cell = 0; cell < cells->count; cell++) {
            UNROLLED for (int at = 0; at < SUMS; at++) {
                float value = cells->values[cell * width + first + at / vectors];
                sums[at] += cells->weights[cell][at % vectors] * value;
            }
        }
        UNROLLED for (int at = 0; at < SUMS; at++) {
            softmax->sums[first + at / vectors][at % vectors] = sums[at];
        }
    }
}

// A bit for each of the next cells that any of the tokens sees. Most belong to other prompts.
static uint32_t seen_cells(const Task *task, int64_t start, int64_t end) {
    uint32_t seen = 0;
    for (int token = 0; token < task->tokens; token++) {
        const uint16_t *masks = task->token_masks[token] + start;
        if (start + MASKS_AT_ONCE <= end) {
            __m128i hidden = _mm_set1_epi16((int16_t)HIDDEN);
            __m128i low = _mm_cmpeq_epi16(_mm_loadu_si128((const __m128i *)masks), hidden);
            __m128i high = _mm_cmpeq_epi16(_mm_loadu_si128((const __m128i *)masks + 1), hidden);
            seen |= 0xffff ^ _mm_movemask_epi8(_mm_packs_epi16(low, high));
        } else {
            for (int at = 0; start + at < end; at++) seen |= (masks[at] != HIDDEN) << at;
        }
    }
    return seen;
}

// Fills `cells` with the next that are seen, from `start` on. Returns where to go on from.
static int64_t gather(const Task *task, int64_t start, Cells *cells) {
    const Tensor *keys = task->out->inputs[KEYS], *values = task->out->inputs[VALUES];
    const Tensor *lists = task->out->inputs[CELL_LISTS];
    const int32_t *listed = lists ? row_of(lists, task->slice, 0, 0) : NULL;
    int64_t end = task->out->inputs[MASK]->sizes[0];
    int count = 0, width = task->width;
    for (; start < end && count + MASKS_AT_ONCE <= CELLS; start += MASKS_AT_ONCE) {
        for (uint32_t seen = seen_cells(task, start, end); seen; seen &= seen - 1) {
            int64_t at = start + __builtin_ctz(seen), cell = listed ? listed[at] : at;
            if (cell < 0) continue;
            const uint16_t *key = row_of(keys, cell, task->group, 0);
            const uint16_t *value = row_of(values, cell, task->group, 0);
            prefetch((const char *)key + CELLS * keys->strides[1], width * sizeof(*key));
            prefetch((const char *)value + CELLS * values->strides[1], width * sizeof(*value));
            for (int place = 0; place < width; place += LANES) {
                WIDE(storeu_ps)(cells->keys + count * width + place, load_halves(key + place));
                WIDE(storeu_ps)(cells->values + count * width + place, load_halves(value + place));
            }
            uint16_t any = 0;
            for (int token = 0; token < task->tokens; token++) any |= task->token_masks[token][at];
            memset(cells->weights[count], 0, sizeof(*cells->weights));
            for (int query = 0; any && query < task->count; query++) {
                cells->weights[count][query / LANES][query % LANES] = _cvtsh_ss(task->masks[query][at]);
            }
            count++;
        }
    }
    // Scores are computed for a few cells at once, and those past the end are never read.
    cells->count = count;
    memset(cells->keys + count * width, 0, (-count & (SUMS - 1)) * width * sizeof(float));
    return start;
}

static void run(Task *task) {
    const Tensor *out = task->out;
    int width = task->width;
    Softmax softmax;
    Cells cells;
    memset(softmax.queries, 0, width * sizeof(*softmax.queries));
    memset(softmax.sums, 0, width * sizeof(*softmax.sums));
    for (int at = 0; at < MOST_VECTORS; at++) {
        softmax.top[at] = WIDE(set1_ps)(-FLT_MAX);
        softmax.weight_sums[at] = (Floats){0};
    }
    for (int at = 0; at < task->count; at++) {
        int64_t token = (task->first + at) / task->heads;
        int64_t head = task->group * task->heads + (task->first + at) % task->heads;
        const float *query = row_of(out->inputs[QUERIES], token, head, task->slice);
        for (int place = 0; place < width; place++) {
            softmax.queries[place][at / LANES][at % LANES] = query[place] * out->parameters[SCALE];
        }
        task->masks[at] = row_of(out->inputs[MASK], token, 0, task->slice);
        bool is_new_token = !at || task->masks[at] != task->masks[at - 1];
        if (is_new_token) task->token_masks[task->tokens++] = task->masks[at];
    }
    for (int64_t next = 0; next = gather(task, next, &cells), cells.count;) {
        if (task->count > LANES) attend(&softmax, &cells, width, 2);
        else attend(&softmax, &cells, width, 1);
    }
    for (int at = 0; at < task->count; at++) {
        int64_t head = task->group * task->heads + (task->first + at) % task->heads;
        float *result = row_of(out, head, (task->first + at) / task->heads, task->slice);
        float total = softmax.weight_sums[at / LANES][at % LANES], share = total == 0 ? 0 : 1 / total;
        for (int place = 0; place < width; place++) {
            result[place] = softmax.sums[place][at / LANES][at % LANES] * share;
        }
    }
}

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
           && values->sizes[2] == keys->sizes[2];
}

void ggml_compute_forward_flash_attn_ext(const Thread *thread, Tensor *out) {
    if (ghostfill_is_off || !is_plain(out)) {
        ghostfill_stock_attention(thread, out);
        return;
    }
    const Tensor *queries = out->inputs[QUERIES];
    int64_t groups = out->inputs[KEYS]->sizes[2], heads = queries->sizes[2] / groups;
    int64_t count = queries->sizes[1] * heads, slices = queries->sizes[3];
    int64_t parts = (count + MOST_QUERIES - 1) / MOST_QUERIES;
    // Later tokens see more cells, so the threads take turns rather than halves.
    for (int64_t at = thread->index; at < groups * slices * parts; at += thread->count) {
        int64_t first = at % parts * MOST_QUERIES, left = count - first;
        run(&(Task){
            .out = out, .slice = at / parts % slices, .group = at / parts / slices, .first = first,
            .count = left < MOST_QUERIES ? left : MOST_QUERIES, .heads = heads, .width = out->sizes[0],
        });
    }
}
