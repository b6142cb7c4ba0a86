// What the host's plan of a sliding window and its kernel agree on. Valid as C and as C++.
//
// A block computes a tile of outputs, which extends along three axes. Each thread holds a run of
// neighbouring outputs along the first of them, the slide axis, and slides their taps through its
// registers. The input reaches it through shared memory, in one stage if the window fits there.
// Then the blocks are only as many as run at once, and each takes several tiles in turn.
//
// In shared memory the slide axis is always the fastest, whatever the array's layout. A line along
// it has a spare element after each run, so that the threads of a warp read different banks.
#ifndef GA_WINDOW_JOB_H
#define GA_WINDOW_JOB_H
#include "window/rules.h"

enum { GA_WINDOW_THREADS = 256, GA_RUN_BYTES = 64, GA_STAGE_RING_BYTES = 4096 };

// Weights of up to so many bytes may lie on the host: they travel with the launch.
enum { GA_HOST_WEIGHT_BYTES = 2048 };

// A tile's axes come first in a job. Any others have one output in a tile, and one tap in a stage.
enum { GA_SLIDE, GA_NEAR, GA_FAR, GA_TILE_DIMS };

typedef struct {
    ga_window_axis whole;
    int tile;  // outputs in a tile
    int chunk; // taps in a stage. They lie a step apart, so a step of s takes s phases of chunks
    unsigned tiles, chunks, stages;
    unsigned tiles_after, stages_after; // their products over the array's later axes
} ga_tiled_axis;

// Numbers a box of items, so that neighbouring threads take neighbours along its first side.
typedef struct {
    unsigned sides[2], inverses[2]; // 2^31 over each, rounded up
    int items;
} ga_item_box;

// An item of a copy takes every (2^gap_log2)th element of a line.
typedef struct {
    ga_item_box box;
    int gap_log2;
    long long strides[GA_TILE_DIMS]; // in the array, between the elements of a stage or a tile
} ga_line_copy;

typedef struct {
    ga_window_rules rules;
    const char *input, *weights; // the weights are null if they are below, or if there are none
    char *output;
    int input_dtype, output_dtype, has_weights;
    int ndim;
    unsigned tiles, stages; // the latter for each tile
    unsigned lead;          // 1 if a tile is loaded while the one before it is computed, or else 0
    int slide_is_fastest;   // in the arrays. Otherwise the near axis is
    int near_lines;         // in a stage
    int pitch, buffer_length, weight_pitch, weights_start; // in elements of shared memory
    ga_line_copy load, store;
    ga_item_box edges, taps, runs;
    long long weight_strides[GA_TILE_DIMS];
    ga_tiled_axis axes[GA_WINDOW_DIMS];
    unsigned long long host_weights[GA_HOST_WEIGHT_BYTES / 8];
} ga_window_job;

// Indices along the window's axes, as fields of one integer.
typedef struct {
    int shifts[GA_WINDOW_DIMS], bits[GA_WINDOW_DIMS];
} ga_packed_indices;

// How the parameter of a kernel with a program starts. Its axes are in the arrays' order.
typedef struct {
    ga_window_job job;
    ga_packed_indices input, output;
    long long slide_axis;
} ga_fused_window;

#endif
