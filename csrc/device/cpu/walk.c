#include "device/cpu/walk.h"

void ga_walk_start(ga_walk *walk, const ga_layout *layout, int ndim, int inner_ndim) {
    const int outer_ndim = layout->kept_ndim - inner_ndim, first_inner = ndim - inner_ndim;
    walk->ndim = 0;
    for (int i = 0; i < ndim; i++) {
        const ga_axis *axis = &layout->axes[i < outer_ndim    ? i
                                            : i < first_inner ? i + inner_ndim
                                                              : i - first_inner + outer_ndim];
        if (axis->length == 1 && (walk->ndim > 0 || i < ndim - 1)) continue;
        walk->axes[walk->ndim] = axis;
        walk->index[walk->ndim++] = 0;
    }
}

void ga_walk_advance(ga_walk *walk, int64_t count) {
    for (int i = walk->ndim - 1; i >= 0 && count != 0; i--) {
        count += walk->index[i];
        if (count < walk->axes[i]->length) {
            // The usual case, which needs no division.
            walk->index[i] = count;
            return;
        }
        walk->index[i] = count % walk->axes[i]->length;
        count /= walk->axes[i]->length;
    }
}

int64_t ga_walk_offset(const ga_walk *walk, int operand) {
    int64_t offset = 0;
    for (int i = 0; i < walk->ndim; i++) offset += walk->index[i] * walk->axes[i]->strides[operand];
    return offset;
}

// Rows of elements in memory.
typedef struct {
    char *data;
    int64_t step, pitch; // the bytes from an element, and from a row, to the next
} tile;

enum { VECTOR = 16, CACHE_LINE = 64, FETCH_AHEAD = 2048 };

void ga_repeat_element(char *to, const void *element, int itemsize, int count) {
    const size_t nbytes = (size_t)count * itemsize;
    uint64_t vector[2] = {0};
    ga_copy_element(vector, element, itemsize);
    if (nbytes < VECTOR) {
        for (size_t at = 0; at < nbytes; at += itemsize) ga_copy_element(to + at, vector, itemsize);
        return;
    }
    for (int bits = 8 * itemsize; bits < 64; bits *= 2) vector[0] |= vector[0] << bits;
    if (itemsize < VECTOR) vector[1] = vector[0];
#pragma GCC unroll 4
    for (size_t at = 0; at + VECTOR < nbytes; at += VECTOR) memcpy(to + at, vector, VECTOR);
    memcpy(to + nbytes - VECTOR, vector, VECTOR);
}

static void copy_tile(tile to, tile from, int itemsize, int rows, int length) {
#define EACH_ROW for (; rows > 0; rows--, to.data += to.pitch, from.data += from.pitch)
#define COPY_ITEM(at, size) memcpy(to.data + (at) * to.step, from.data + (at) * from.step, size)
#define COPY_ITEMS(size)                                                                           \
    case size:                                                                                     \
        EACH_ROW {                                                                                 \
            int i = 0;                                                                             \
            for (; i + 4 <= length; i += 4) {                                                      \
                __builtin_prefetch(                                                                \
                    (char *)((int64_t)from.data + (i + FETCH_AHEAD / size) * from.step));          \
                _Pragma("GCC unroll 4") for (int k = 0; k < 4; k++) COPY_ITEM(i + k, size);        \
            }                                                                                      \
            for (; i < length; i++) COPY_ITEM(i, size);                                            \
        }                                                                                          \
        break;
    if (to.step == itemsize && from.step == itemsize && length >= 8) {
        EACH_ROW memmove(to.data, from.data, (size_t)length * itemsize);
    } else if (to.step == itemsize && from.step == 0 && length >= VECTOR) {
        EACH_ROW ga_repeat_element(to.data, from.data, itemsize, length);
    } else {
        switch (itemsize) {
        default: COPY_ITEMS(1) COPY_ITEMS(2) COPY_ITEMS(4) COPY_ITEMS(8) COPY_ITEMS(16)
        }
    }
#undef COPY_ITEMS
#undef COPY_ITEM
#undef EACH_ROW
}

// The same elements, column by column.
static tile turned(tile t) { return (tile){t.data, t.pitch, t.step}; }

static void count_tile(int64_t *to, tile from, int rows, int length) {
    typedef uint64_t pair __attribute__((vector_size(16), aligned(8)));
    for (int64_t at = (int64_t)from.data; rows > 0; rows--, at += from.pitch, to += length) {
        pair next = {at, (uint64_t)at + from.step};
#pragma GCC unroll 4
        for (int i = 0; i + 1 < length; i += 2, next += 2 * (uint64_t)from.step)
            *(pair *)(to + i) = next;
        if (length % 2) to[length - 1] = (int64_t)next[0];
    }
}

typedef enum { READ, WRITE, COUNT } transfer;

// Moves between a packed block and an operand's next `count` elements, as many rows at a time as
// are evenly spaced.
static inline void move_block(const ga_walk *walk, const ga_layout *layout, int operand,
                              int64_t shift, int itemsize, char *block, int count, transfer kind) {
    const int last = walk->ndim - 1;
    const ga_axis *row = walk->axes[last], *column = walk->axes[ga_max(last - 1, 0)];
    int64_t index[GA_MAX_DIMS + 2];
    memcpy(index, walk->index, walk->ndim * sizeof(int64_t));
    // An integer, since positions count from a null pointer.
    int64_t at = (int64_t)layout->data[operand] + shift + ga_walk_offset(walk, operand);
    while (true) {
        const int length = (int)ga_min(count, row->length - index[last]);
        const int rows = last > 0 && length == row->length
                             ? (int)ga_min(count / length, column->length - index[last - 1])
                             : 1;
        const tile packed = {block, itemsize, (int64_t)length * itemsize};
        const tile strided = {(char *)at, row->strides[operand], column->strides[operand]};
        const bool turns = rows >= 4 && strided.pitch != 0 &&
                           llabs(strided.pitch) <= GA_MAX_ITEMSIZE &&
                           llabs(strided.step) >= CACHE_LINE;
        if (kind == READ && turns)
            copy_tile(turned(packed), turned(strided), itemsize, length, rows);
        else if (kind == READ) copy_tile(packed, strided, itemsize, rows, length);
        else if (kind == WRITE) copy_tile(strided, packed, itemsize, rows, length);
        else count_tile((int64_t *)block, strided, rows, length);
        block += rows * packed.pitch;
        count -= rows * length;
        if (count == 0) return;
        for (int i = last, steps = rows; i > 0; i--, steps = 1) {
            at += steps * walk->axes[i - 1]->strides[operand] -
                  index[i] * walk->axes[i]->strides[operand];
            index[i] = 0;
            index[i - 1] += steps;
            if (index[i - 1] < walk->axes[i - 1]->length) break;
        }
    }
}

void ga_walk_store(const ga_walk *walk, const ga_layout *layout, int operand, int itemsize,
                   const void *values, int count) {
    move_block(walk, layout, operand, 0, itemsize, (char *)values, count, WRITE);
}

void ga_walk_load(const ga_walk *walk, const ga_layout *layout, int operand, int64_t shift,
                  int itemsize, void *values, int count) {
    move_block(walk, layout, operand, shift, itemsize, values, count, READ);
}

void ga_walk_count(const ga_walk *walk, const ga_layout *layout, int operand, int64_t shift,
                   void *positions, int count) {
    move_block(walk, layout, operand, shift, sizeof(int64_t), positions, count, COUNT);
}
