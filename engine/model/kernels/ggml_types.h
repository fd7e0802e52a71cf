// What the kernels must know of ggml's types, as of the release that `__init__.py` names.

#include <stddef.h>
#include <stdint.h>

enum { GGML_F32 = 0, GGML_F16 = 1, GGML_Q8_0 = 8 };
enum { BLOCK_VALUES = 32, MOST_INPUTS = 10 };

// `block_q8_0`. The scale is a 16-bit float.
typedef struct {
    uint16_t scale;
    int8_t values[BLOCK_VALUES];
} Block;

// The start of `ggml_compute_params`. Every thread is handed the same operation, and takes a share.
typedef struct {
    int index, count;
} Thread;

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
} Tensor;
