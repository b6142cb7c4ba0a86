#include "base/errors.h"

#include "base/table.h"

typedef struct {
    ga_link link;
    uint64_t hash, last_use;
    size_t key_size;
    char *key; // follows the record
    _Alignas(max_align_t) char record[];
} entry;

uint64_t ga_hash_words(const void *bytes, size_t size, uint64_t seed) {
    uint64_t hash = seed;
    for (size_t at = 0; at < size; at += 8) {
        uint64_t word;
        memcpy(&word, (const char *)bytes + at, 8);
        hash = (hash ^ word) * 0x9e3779b97f4a7c15U;
        hash ^= hash >> 29;
    }
    return hash;
}

static uint64_t hash_key(const ga_key *key) {
    return ga_hash_words(key->tail, key->tail_size, ga_hash_words(key->head, key->head_size, 0));
}

void *ga_table_find(ga_table *table, const ga_key *key) {
    uint64_t hash = hash_key(key);
    for (ga_link *link = table->buckets[hash % GA_TABLE_BUCKETS]; link; link = link->next) {
        entry *found = GA_OWNER(link, entry, link);
        if (found->hash == hash && found->key_size == key->head_size + key->tail_size &&
            memcmp(found->key, key->head, key->head_size) == 0 &&
            memcmp(found->key + key->head_size, key->tail, key->tail_size) == 0) {
            found->last_use = ++table->clock;
            return found->record;
        }
    }
    return NULL;
}

void *ga_table_insert(ga_table *table, const ga_key *key, size_t record_size) {
    size_t key_size = key->head_size + key->tail_size;
    entry *added = calloc(1, sizeof(entry) + record_size + key_size);
    if (!added) return PyErr_NoMemory();
    added->hash = hash_key(key);
    added->last_use = ++table->clock;
    added->key_size = key_size;
    added->key = added->record + record_size;
    memcpy(added->key, key->head, key->head_size);
    memcpy(added->key + key->head_size, key->tail, key->tail_size);
    ga_list_push(&table->buckets[added->hash % GA_TABLE_BUCKETS], &added->link);
    table->count++;
    return added->record;
}

void *ga_table_next(ga_table *table, void *record) {
    const entry *before = record ? GA_OWNER(record, entry, record) : NULL;
    ga_link *link = before ? before->link.next : table->buckets[0];
    uint64_t bucket = before ? before->hash % GA_TABLE_BUCKETS : 0;
    while (!link && ++bucket < GA_TABLE_BUCKETS) link = table->buckets[bucket];
    return link ? GA_OWNER(link, entry, link)->record : NULL;
}

const void *ga_table_key(const void *record, size_t *size) {
    const entry *owner = GA_OWNER(record, entry, record);
    *size = owner->key_size;
    return owner->key;
}

void *ga_table_least_recent(ga_table *table) {
    entry *oldest = NULL;
    for (void *record = NULL; (record = ga_table_next(table, record));) {
        entry *candidate = GA_OWNER(record, entry, record);
        if (!oldest || candidate->last_use < oldest->last_use) oldest = candidate;
    }
    return oldest ? oldest->record : NULL;
}

void ga_table_remove(ga_table *table, void *record) {
    entry *removed = GA_OWNER(record, entry, record);
    ga_list_remove(&removed->link);
    table->count--;
    free(removed);
}

void ga_table_clear(ga_table *table) {
    for (void *record = ga_table_next(table, NULL), *next; record; record = next) {
        next = ga_table_next(table, record);
        ga_table_remove(table, record);
    }
}
