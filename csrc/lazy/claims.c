#include "lazy/claims.h"

#include <pthread.h>
#include <semaphore.h>

struct ga_claim {
    ga_link link;
    pthread_t thread;
    bool waiting;
    sem_t wake; // only while waiting
    int count, written, detached_readers;
    const ga_array *arrays[];
};

static ga_link *claims; // the newest first

static ga_claim *claim_at(const ga_link *link) { return GA_OWNER(link, ga_claim, link); }

static ga_claim *own_claim(void) {
    for (const ga_link *link = claims; link; link = link->next)
        if (pthread_equal(claim_at(link)->thread, pthread_self())) return claim_at(link);
    return NULL;
}

bool ga_has_claims(void) { return claims; }

bool ga_is_claimed_elsewhere(const ga_array *array) {
    const ga_claim *own = own_claim();
    for (const ga_link *link = claims; link; link = link->next)
        for (int i = 0; claim_at(link) != own && i < claim_at(link)->count; i++)
            if (claim_at(link)->arrays[i] == array) return true;
    return false;
}

int ga_count_detached_reader(void) {
    ga_claim *claim = own_claim();
    return claim ? ++claim->detached_readers : 0;
}

static bool share_memory(const ga_array *a, const ga_array *b) {
    return a && b && (a == b || ga_arrays_may_overlap(a, b));
}

static bool conflicts_with(const ga_claim *writer, const ga_claim *other) {
    for (int i = 0; i < writer->written; i++)
        for (int k = 0; k < other->count; k++)
            if (share_memory(writer->arrays[i], other->arrays[k])) return true;
    return false;
}

// Once Python is shutting down, no other thread will run again.
static bool must_wait(const ga_claim *claim) {
    for (const ga_link *link = claim->link.next; link && Py_IsInitialized(); link = link->next)
        if (conflicts_with(claim, claim_at(link)) || conflicts_with(claim_at(link), claim))
            return true;
    return false;
}

static int wait_until_granted(ga_claim *claim) {
    if (sem_init(&claim->wake, 0, 0) != 0) return ga_fail_host_memory();
    claim->waiting = true;
    int status = 0;
    while (status == 0 && must_wait(claim)) {
        PyThreadState *thread = PyEval_SaveThread();
        (void)sem_wait(&claim->wake); // fails only when a signal arrives
        PyEval_RestoreThread(thread);
        status = PyErr_CheckSignals();
    }
    claim->waiting = false;
    (void)sem_destroy(&claim->wake);
    return status;
}

// A forked child has only the thread that forked it.
static void forget_other_threads(void) {
    for (ga_link *link = claims; link; link = link->next)
        if (!pthread_equal(claim_at(link)->thread, pthread_self())) ga_list_remove(link);
}

int ga_claim_begin(ga_claim **claim, ga_array *const *arrays, int count, int written) {
    static bool watching_forks;
    *claim = NULL;
    if (own_claim()) return 0;
    if (!watching_forks && pthread_atfork(NULL, NULL, forget_other_threads) != 0)
        return ga_fail_host_memory();
    watching_forks = true;

    ga_claim *made = PyMem_Malloc(sizeof *made + count * sizeof(ga_array *));
    if (!made) return ga_fail_host_memory();
    made->thread = pthread_self();
    made->detached_readers = 0;
    made->waiting = false;
    made->count = count;
    made->written = written;
    for (int i = 0; i < count; i++) made->arrays[i] = arrays[i];
    ga_list_push(&claims, &made->link);
    if (must_wait(made) && wait_until_granted(made) < 0) {
        ga_claim_end(made);
        return -1;
    }
    *claim = made;
    return 0;
}

void ga_claim_end(ga_claim *claim) {
    if (!claim) return;
    ga_list_remove(&claim->link);
    PyMem_Free(claim);
    for (const ga_link *link = claims; link; link = link->next)
        if (claim_at(link)->waiting && !must_wait(claim_at(link)))
            (void)sem_post(&claim_at(link)->wake);
}
