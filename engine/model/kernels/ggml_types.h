// What the kernels must know of ggml's types, as of the release that `__init__.py` names.

#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { GGML_F32 = 0, GGML_F16 = 1, GGML_Q5_0 = 6, GGML_Q8_0 = 8 };
enum { GGML_Q4_K = 12, GGML_Q6_K = 14, GGML_Q8_K = 15 };
enum { BLOCK_VALUES = 32, K_VALUES = 256, MOST_INPUTS = 10 };

// `block_q8_0`. The scale is a 16-bit float.
typedef struct {
    uint16_t scale;
    int8_t values[BLOCK_VALUES];
} Block;

// `block_q5_0`. The values have 16 added, and the first half of them are in the low halves of bytes.
typedef struct {
    uint16_t scale;
    uint8_t high_bits[BLOCK_VALUES / 8], low_bits[BLOCK_VALUES / 2];
} BlockQ5;

// `block_q4_K`. Each group of 32 values has a 6-bit scale and a 6-bit minimum.
typedef struct {
    uint16_t scale, minimum_scale;
    uint8_t groups[12], values[K_VALUES / 2];
} BlockQ4K;

// `block_q6_K`. Each group of 16 values has a scale, and the values have 32 added.
typedef struct {
    uint8_t low_bits[K_VALUES / 2], high_bits[K_VALUES / 4];
    int8_t groups[K_VALUES / 16];
    uint16_t scale;
} BlockQ6K;

// `block_q8_K`, with the sum of each 16 values.
typedef struct {
    float scale;
    int8_t values[K_VALUES];
    int16_t sums[K_VALUES / 16];
} BlockQ8K;

// The start of `ggml_compute_params`. Every thread is handed the same operation, and takes a share.
typedef struct {
    int index, count;
    size_t work_size;
    void *work, *pool;
} Thread;

// `llamafile_sgemm`: the rows, columns and blocks, each matrix with its stride, and their types.
typedef bool Sgemm(const Thread *, int64_t, int64_t, int64_t, const void *, int64_t, const void *,
                   int64_t, void *, int64_t, int, int, int);

// The start of `ggml_tensor`.
typedef struct Tensor {
    int type;
    void *buffer;
    int64_t sizes[4];
    size_t strides[4];
    int operation;
    float parameters[16];
    int32_t flags;
    struct Tensor *inputs[MOST_INPUTS];
    struct Tensor *viewed;
    size_t view_offset;
    char *data;
    char name[64];
    // For a back end's own use. llama.cpp's plain CPU buffers leave it NULL.
    char *extra;
} Tensor;

// The inputs of a matrix product.
enum { WEIGHTS, ACTIVATIONS };

static inline void *row_of(const Tensor *tensor, int64_t row, int64_t layer, int64_t slice) {
    const size_t *strides = tensor->strides;
    return tensor->data + row * strides[1] + layer * strides[2] + slice * strides[3];
}

// When set, every kernel passes all its work on to llama.cpp.
extern bool ghostfill_is_off;
// `ggml_barrier`.
extern void (*ghostfill_barrier)(void *pool);
