// The two functions through which llama.cpp offers a matrix product, and who takes it.

#include "packed.h"

bool ghostfill_is_off;
// llama.cpp's own functions, which take whatever ours do not. A build may lack the first.
Sgemm *ghostfill_stock_sgemm;
bool (*ghostfill_stock_tiled)(const Thread *, Tensor *);

Sgemm multiply_k_quants;

// This is asked first, before the activations are quantised.
bool ggml_compute_forward_mul_mat_tiled(const Thread *thread, Tensor *out) {
    if (!ghostfill_is_off) {
        int type = out->inputs[WEIGHTS]->type;
        if (multiply_packed(thread, out)) return true;
        // Declining passes these on to the function below.
        if (ghostfill_stock_sgemm && (type == GGML_Q4_K || type == GGML_Q6_K)) return false;
    }
    return ghostfill_stock_tiled && ghostfill_stock_tiled(thread, out);
}

bool llamafile_sgemm(const Thread *thread, int64_t rows, int64_t columns, int64_t blocks,
                     const void *weights, int64_t weight_stride, const void *activations,
                     int64_t activation_stride, void *results, int64_t result_stride,
                     int weight_type, int activation_type, int result_type) {
    Sgemm *takers[] = {ghostfill_is_off ? NULL : multiply_k_quants, ghostfill_stock_sgemm};
    for (int at = 0; at < 2; at++) {
        if (takers[at]
            && takers[at](thread, rows, columns, blocks, weights, weight_stride, activations,
                          activation_stride, results, result_stride, weight_type, activation_type,
                          result_type)) {
            return true;
        }
    }
    return false;
}
