// Weights rearranged so that a product reads them in order, with one row in each lane.

#pragma once

#include "ggml_types.h"

enum { TILE_ROWS = 16, QUADS = BLOCK_VALUES / 4 };

// A tile is one block of each of TILE_ROWS rows: `bits` planes, and then the rows' 16-bit scales.
// A plane has four bytes of each row.
//
// With 8 bits, plane N holds quad N. With fewer, plane N holds the low four bits of quads N and
// N + 4, and bit N of each byte in the fifth plane belongs to quad N.
typedef uint32_t Plane[TILE_ROWS];

static inline int64_t tile_bytes(int bits) {
    return bits * sizeof(Plane) + TILE_ROWS * sizeof(uint16_t);
}

// The tiles of a matrix of Q8_0 or Q5_0, which the first call makes. Four `bits` keep the top half
// of each Q8_0 weight. Every thread must call it. It is NULL if the matrix may change.
const char *packed_tiles(const Thread *thread, Tensor *matrix, int bits);
// False if the product is not one of packed weights, and so is still to be done.
bool multiply_packed(const Thread *thread, Tensor *out);

bool is_output_layer(const Tensor *weights);
// Replaces the highest of the logits that four bits gave with the exact ones.
void refine_top_logits(const Thread *thread, Tensor *out);
