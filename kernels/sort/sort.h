// The sort kernels, which nvcc builds ahead of time. They run on the legacy stream of the current
// context. Each function returns NULL, or the text of a CUDA error.
#ifndef GA_SORT_SORT_H
#define GA_SORT_SORT_H
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

// Rows up to this length are sorted within one block's shared memory.
enum { GA_SORT_SHORT_ROW = 4096 };

typedef enum { GA_SORT_UNSIGNED, GA_SORT_SIGNED, GA_SORT_FLOAT } ga_sort_kind;

// A stable, ascending sort of each row of a packed, non-empty matrix. NaNs come last.
typedef struct {
    const void *keys;
    void *result; // the sorted keys, or their int64 indices in the row; apart from `keys`
    int64_t rows, length;
    ga_sort_kind kind;
    int key_bytes;   // 4 or 8
    int key_bits;    // all, or the low ones of unsigned keys; only long rows ignore the others
    int rising_bits; // so many of the lowest rise along each row already
    bool wants_indices;
} ga_sort_job;

const char *ga_sort_short_rows(const ga_sort_job *job);

// With no `scratch`, only sets *scratch_bytes to what the job needs.
const char *ga_sort_long_rows(const ga_sort_job *job, void *scratch, size_t *scratch_bytes);

#ifdef __cplusplus
}
#endif
#endif
