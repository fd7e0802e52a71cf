// Making and freeing the packed copies of a model's weights.

#include "packed.h"

#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "lanes.h"

enum { USED_FOR_WEIGHTS = 1 };

// The memory for the copies of one buffer's matrices. Each lies at the offset of its original.
typedef struct Arena {
    void *buffer;
    char *start;
    size_t size;
    struct Arena *next;
} Arena;

// llama.cpp's own functions.
void (*ghostfill_stock_free)(void *buffer);
int (*ghostfill_buffer_usage)(void *buffer);
const char *(*ghostfill_buffer_name)(void *buffer);
char *(*ghostfill_buffer_start)(void *buffer);
size_t (*ghostfill_buffer_size)(void *buffer);
void (*ghostfill_barrier)(void *pool);

static Arena *arenas;
static pthread_mutex_t arenas_lock = PTHREAD_MUTEX_INITIALIZER;

static Arena **link_to(void *buffer) {
    Arena **link = &arenas;
    while (*link && (*link)->buffer != buffer) link = &(*link)->next;
    return link;
}

static Arena *new_arena(void *buffer) {
    size_t size = ghostfill_buffer_size(buffer);
    int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
    Arena *arena = malloc(sizeof(Arena));
    char *start = arena ? mmap(NULL, size, PROT_READ | PROT_WRITE, flags, -1, 0) : MAP_FAILED;
    if (start == MAP_FAILED) {
        free(arena);
        return NULL;
    }
    madvise(start, size, MADV_HUGEPAGE);
    *arena = (Arena){buffer, start, size, NULL};
    return arena;
}

static char *place_for(const Tensor *matrix) {
    pthread_mutex_lock(&arenas_lock);
    Arena **link = link_to(matrix->buffer);
    Arena *arena = *link ? *link : (*link = new_arena(matrix->buffer));
    pthread_mutex_unlock(&arenas_lock);
    return arena ? arena->start + (matrix->data - ghostfill_buffer_start(matrix->buffer)) : NULL;
}

void ggml_backend_buffer_free(void *buffer) {
    pthread_mutex_lock(&arenas_lock);
    Arena **link = link_to(buffer), *arena = *link;
    if (arena) {
        *link = arena->next;
        munmap(arena->start, arena->size);
        free(arena);
    }
    pthread_mutex_unlock(&arenas_lock);
    ghostfill_stock_free(buffer);
}

static void pack_block(const char *block, int bits, int row, Plane *planes) {
    uint32_t quads[QUADS];
    memcpy((uint16_t *)(planes + bits) + row, block, sizeof(uint16_t));
    if (bits == 5) {
        const BlockQ5 *five = (const BlockQ5 *)block;
        uint32_t high, spread = 0;
        memcpy(&high, five->high_bits, sizeof(high));
        memcpy(quads, five->low_bits, sizeof(five->low_bits));
        // The product moves each of a quad's four bits to the bottom of its own byte.
        for (int at = 0; at < QUADS; at++) {
            spread |= ((high >> 4 * at & 15) * 0x204081 & 0x01010101) << at;
        }
        quads[4] = spread;
    } else {
        memcpy(quads, ((const Block *)block)->values, sizeof(quads));
        for (int at = 0; at < QUADS; at++) quads[at] ^= bits == 4 || BIAS ? 0x80808080 : 0;
        for (int at = 0; at < 4 && bits == 4; at++) {
            quads[at] = (quads[at] >> 4 & 0x0f0f0f0f) | (quads[at + 4] & 0xf0f0f0f0);
        }
    }
    for (int at = 0; at < bits; at++) planes[at][row] = quads[at];
}

static void pack_share(const Thread *thread, const Tensor *matrix, int bits) {
    int64_t blocks = matrix->sizes[0] / BLOCK_VALUES, bands = matrix->sizes[1] / TILE_ROWS;
    int64_t end = bands * (thread->index + 1) / thread->count;
    for (int64_t band = bands * thread->index / thread->count; band < end; band++) {
        const char *rows = matrix->data + band * TILE_ROWS * matrix->strides[1];
        for (int64_t block = 0; block < blocks; block++) {
            Plane *planes = (Plane *)(matrix->extra + (band * blocks + block) * tile_bytes(bits));
            for (int row = 0; row < TILE_ROWS; row++) {
                const char *original = rows + row * matrix->strides[1] + block * matrix->strides[0];
                pack_block(original, bits, row, planes);
            }
        }
    }
}

static bool is_in(const Tensor *matrix, const char *buffer_name) {
    return !strcmp(ghostfill_buffer_name(matrix->buffer), buffer_name);
}

// Other kinds of buffer have their own use for `extra`.
static bool is_constant_and_plain(const Tensor *matrix) {
    return matrix->buffer && !matrix->viewed
           && ghostfill_buffer_usage(matrix->buffer) == USED_FOR_WEIGHTS
           && (is_in(matrix, "CPU_Mapped") || is_in(matrix, "CPU"));
}

// The pages of a mapped file come back from the file if they are read again.
static void unmap_original(const Tensor *matrix) {
    if (!is_in(matrix, "CPU_Mapped")) return;
    uintptr_t page = sysconf(_SC_PAGESIZE), start = (uintptr_t)matrix->data / page * page;
    madvise((void *)start, matrix->sizes[1] * matrix->strides[1], MADV_DONTNEED);
}

const char *packed_tiles(const Thread *thread, Tensor *matrix, int bits) {
    if (!is_constant_and_plain(matrix)) return NULL;
    if (matrix->extra) return matrix->extra;
    // Every thread must have found the matrix unpacked before that changes.
    ghostfill_barrier(thread->pool);
    if (!thread->index) matrix->extra = place_for(matrix);
    ghostfill_barrier(thread->pool);
    if (!matrix->extra) return NULL;
    pack_share(thread, matrix, bits);
    ghostfill_barrier(thread->pool);
    // Four bits are not the whole weight, so that original is still read.
    if (!thread->index && bits > 4) unmap_original(matrix);
    return matrix->extra;
}
