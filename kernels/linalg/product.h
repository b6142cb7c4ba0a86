// What the host and product.cu agree on. Valid as C and as C++.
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

#endif
