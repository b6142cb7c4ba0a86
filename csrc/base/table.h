// A hash table from byte strings to fixed-size records, which also knows their order of use.
#ifndef GA_BASE_TABLE_H
#define GA_BASE_TABLE_H
#include <stdint.h>

#include "base/list.h"

enum { GA_TABLE_BUCKETS = 4096 };

// A key in two parts, each a multiple of 8 bytes, so that callers need not join them.
typedef struct {
    const void *head, *tail;
    size_t head_size, tail_size;
} ga_key;

typedef struct {
    ga_link *buckets[GA_TABLE_BUCKETS];
    int count;
    uint64_t clock;
} ga_table;

// The record, or NULL (no exception) if the key is absent.
void *ga_table_find(ga_table *table, const ga_key *key);
// A zeroed record for a key that is absent.
void *ga_table_insert(ga_table *table, const ga_key *key, size_t record_size);
// The record after this one, in no particular order, or the first after NULL. NULL after the last.
void *ga_table_next(ga_table *table, void *record);
// The record's key, with its parts joined.
const void *ga_table_key(const void *record, size_t *size);
void *ga_table_least_recent(ga_table *table);
void ga_table_remove(ga_table *table, void *record);
void ga_table_clear(ga_table *table);

// `size` is a multiple of 8.
uint64_t ga_hash_words(const void *bytes, size_t size, uint64_t seed);

#endif
