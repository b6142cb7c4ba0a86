// The caps of deferred evaluation. docs/guide/evaluation.md gives their reasons.
#ifndef GA_LAZY_LIMITS_H
#define GA_LAZY_LIMITS_H

enum {
    // A call first evaluates its operands if its graph would pass either of these.
    GA_GRAPH_OPS = 64,
    GA_GRAPH_INPUTS = 16,
    // A value of at most this many ops, none costly, may be computed again and again.
    GA_CHEAP_OPS = 4,
    // Values that one launch stores, and the nodes that it visits to find them.
    GA_STORED_TOGETHER = 8,
    GA_LINKED_SEARCH = 160,
    // Memory that only pending values keep alive is tolerated up to this, or the live arrays' size.
    GA_ORPHAN_BYTES = 64 << 20,
    // A pending value over this many times as large as what it reads is given a copy of that, in
    // place of being stored, when the input is written or dies.
    GA_COPIED_RATIO = 2,
    // Readers of other parts of a buffer that a write passes over before it evaluates them too.
    GA_SPARED_READERS = 64,
    // A reduction may be nested in later work if its axis and its rank are within these.
    GA_NESTED_LENGTH = 16,
    GA_NESTED_ROW_BYTES = 128,
    GA_NESTED_DIMS = 8,
    // One of fewer elements would not repay a kernel of its own.
    GA_NESTED_SIZE = 1 << 14,
    // It counts for one more op with so many bytes, and so much work, an output. This is the most.
    GA_NESTED_BYTES_AN_OP = 8,
    GA_NESTED_WEIGHT_AN_OP = 32,
    GA_NESTED_OPS = 40,
    // Programs of at most this many ops are always compiled.
    GA_SHORT_PROGRAM = 10,
    // New long programs over the same set of ops that are compiled at first sight ...
    GA_MISS_BUDGET = 16,
    // ... until none has appeared for this long.
    GA_MISS_MEMORY_SECONDS = 5,
    // What a launch and a compile roughly cost, to tell when a program has paid for its kernel.
    GA_LAUNCH_NANOSECONDS = 4000,
    GA_COMPILE_NANOSECONDS = 100000000,
};

#endif
