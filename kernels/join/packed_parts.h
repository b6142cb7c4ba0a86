// What the host and packed_parts.cu agree on. Valid as C and as C++.
#ifndef GA_JOIN_PACKED_PARTS_H
#define GA_JOIN_PACKED_PARTS_H

// The parts of a launch fit its parameter. A thread copies so many vectors of 16 bytes.
enum { GA_PACKED_PARTS = 256, GA_VECTORS_A_THREAD = 4 };

typedef struct {
    long long vectors; // in each
    const void *sources[GA_PACKED_PARTS];
} ga_packed_parts;

#endif
