// The caps of deferred evaluation. docs/guide/evaluation.md gives their reasons.
#ifndef GA_LAZY_LIMITS_H
#define GA_LAZY_LIMITS_H

enum {
    // A call first evaluates its operands if its graph would pass either of these.
    GA_GRAPH_OPS = 64,
    GA_GRAPH_INPUTS = 16,
    // From this many elements on, a launch costs less than its pass over memory. So does a further
    // input, beside the cutting of a graph.
    GA_LARGE_SIZE = 1 << 18,
    GA_LARGE_GRAPH_INPUTS = 28,
    // A value of at most this many ops, none costly, is cheap: it may be recomputed freely.
    GA_CHEAP_OPS = 4,
    // On the cpu device, a cheap value is stored too, before it is repeated so often in a broadcast
    // of so many elements.
    GA_CPU_REPEATS = 8,
    GA_CPU_BROADCAST = 1 << 16,
    // Views and shifts of a cheap value copy its graph until they have copied this many nodes.
    GA_COPIED_NODES = 18,
    // Shifts use 32-bit indices while lengths and distances have at most this many bits.
    GA_NARROW_INDEX_BITS = 29,
    // The most parts of a join that stays pending, and of a large one.
    GA_JOINED_PARTS = 8,
    GA_LARGE_JOIN_PARTS = 4,
    // On the cpu device, the most elements times parts.
    GA_CPU_JOIN = 1 << 17,
    // From this many stored parts on, a join repays the upload of a table.
    GA_TABLED_PARTS = 25,
    // Selections x[mask] that are left unresolved: their number, their ops, and the elements that
    // one entry of the mask selects, unless the array has at most so many in all.
    GA_SELECTIONS = 16,
    GA_SELECTED_OPS = 32,
    GA_SELECTED_ROW = 16,
    GA_SELECTED_SIZE = 1 << 17,
    GA_CPU_SELECTED_SIZE = 1 << 12,
    // Values that one launch stores, and the nodes that it visits to find them.
    GA_STORED_TOGETHER = 8,
    GA_LINKED_SEARCH = 160,
    // Memory that only pending values keep alive is tolerated up to this, or the live arrays' size.
    GA_ORPHAN_BYTES = 64 << 20,
    // When its input is written or dies, a pending value over this many times the size of that
    // input gets a private copy of the input, instead of being stored.
    GA_COPIED_RATIO = 2,
    // An array that moves with a part of it is copied whole below this size, since the margins
    // around that part take a few launches.
    GA_MARGINS_APART_BYTES = 12 << 20,
    // A write skips at most this many readers of other parts of its buffer, and evaluates the rest.
    GA_SPARED_READERS = 64,
    // A reduction may be nested in later work if its axis and its rank are within these.
    GA_NESTED_LENGTH = 16,
    GA_NESTED_ROW_BYTES = 128,
    GA_NESTED_DIMS = 8,
    // A reduction of fewer elements would not repay a kernel for its length.
    GA_NESTED_SIZE = 1 << 14,
    // Towards GA_GRAPH_OPS, a nested reduction counts as one op for this many bytes that an output
    // loads, and one for this much program weight. It is nested only up to GA_NESTED_OPS of them.
    GA_NESTED_BYTES_AN_OP = 8,
    GA_NESTED_WEIGHT_AN_OP = 32,
    GA_NESTED_OPS = 40,
    // Until it is compiled, a short variance stores two temporaries of its size. A larger one is a
    // plain reduction.
    GA_SHORT_VARIANCES_BYTES = 24 << 20,
    // A window of more taps is stored by its first launch, if it is still wanted.
    GA_REPEATED_TAPS = 100,
    // Pending reductions in a chain, each of which reads the one before, and those that a launch
    // looks through for siblings.
    GA_CHAINED_REDUCTIONS = 4,
    GA_SIBLING_SEARCH = 16,
    // The terms of all drafts together.
    GA_DRAFTED_TERMS = 24,
    // No device keeps a longer row on chip.
    GA_HELD_ROW = 1 << 15,
};

// Whether freed nodes and arrays wait in free lists. The sanitizer finds a stale one only if not.
#ifdef __SANITIZE_ADDRESS__
#define GA_KEEPS_SPARES 0
#else
#define GA_KEEPS_SPARES 1
#endif

#endif
