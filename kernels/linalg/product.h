// What the host, product.cu and tall_product.cu agree on. Valid as C and as C++.
#ifndef GA_LINALG_PRODUCT_H
#define GA_LINALG_PRODUCT_H

// The side of the part of a result that one block computes. Small results of floats take a half or
// a quarter of it. A block loads so many elements of each operand at a time.
enum { GA_PRODUCT_TILE = 64, GA_PRODUCT_PANEL = 1024 };

// A line is a row of the left operand, or a column of the right. Strides count elements.
typedef struct {
    const void *data;
    long long batch_stride, line_stride, inner_stride;
} ga_product_operand;

// A stack of products of an m by k matrix and a k by n one. The inner axis is cut into slices of
// `slice_length`, each of which gives a stack of results of its own.
typedef struct {
    ga_product_operand left, right;
    long long m, n, k, slice_length;
} ga_product;

// A thread of a tall product has so many bytes of each column, and takes so many columns at a time.
// In shared memory, each of its rows has one more.
enum { GA_TALL_BYTES = 8, GA_TALL_DEPTH = 16 };

// The left operand is the tall one.
typedef struct {
    ga_product product;
    int padded_k, padded_n; // up to multiples of 4, and of the kernel's columns
    int blocks_per_matrix;
    int transposed; // the result is stored by columns
} ga_tall_product;

#endif
