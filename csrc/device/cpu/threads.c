#include "device/cpu/threads.h"

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>

int ga_cpu_threads = 1;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t posted = PTHREAD_COND_INITIALIZER, finished = PTHREAD_COND_INITIALIZER;
static pthread_t pool[GA_MAX_CPU_THREADS];

// The lock guards these.
static int started, busy;
static bool stopping;
static struct {
    ga_part_worker work;
    void *context;
    int64_t parts;
    int threads, joined; // how many may take part, and how many have
} job;

static atomic_llong next_part;

static void take_parts(int thread) {
    for (int64_t part; (part = atomic_fetch_add(&next_part, 1)) < job.parts;)
        job.work(job.context, thread, part);
}

static void *serve(void *unused) {
    (void)pthread_mutex_lock(&lock);
    while (!stopping) {
        if (job.joined >= job.threads) {
            (void)pthread_cond_wait(&posted, &lock);
            continue;
        }
        const int thread = job.joined++;
        busy++;
        (void)pthread_mutex_unlock(&lock);
        take_parts(thread);
        (void)pthread_mutex_lock(&lock);
        job.threads = 0;
        if (--busy == 0) (void)pthread_cond_signal(&finished);
    }
    (void)pthread_mutex_unlock(&lock);
    return NULL;
}

// A child would lack the threads, and Python warns of a fork while any run. They start again at
// need.
static void stop_before_fork(void) {
    (void)pthread_mutex_lock(&lock);
    stopping = true;
    const int count = started;
    (void)pthread_cond_broadcast(&posted);
    (void)pthread_mutex_unlock(&lock);
    for (int i = 0; i < count; i++) (void)pthread_join(pool[i], NULL);
    (void)pthread_mutex_lock(&lock);
    started = 0;
    stopping = false;
}

static void resume_after_fork(void) { (void)pthread_mutex_unlock(&lock); }

// Signals are for Python's threads.
static void start_threads(int count) {
    static bool knows_forks;
    sigset_t all, before;
    if (started >= count || stopping) return;
    knows_forks =
        knows_forks || pthread_atfork(stop_before_fork, resume_after_fork, resume_after_fork) == 0;
    if (!knows_forks || sigfillset(&all) != 0 || pthread_sigmask(SIG_SETMASK, &all, &before) != 0)
        return;
    while (started < count && pthread_create(&pool[started], NULL, serve, NULL) == 0) started++;
    (void)pthread_sigmask(SIG_SETMASK, &before, NULL);
}

void ga_share_parts(int threads, int64_t parts, ga_part_worker work, void *context) {
    (void)pthread_mutex_lock(&lock);
    start_threads(threads - 1);
    job = (typeof(job)){work, context, parts, threads, 1};
    atomic_store(&next_part, 0);
    for (int i = 1; i < threads; i++) (void)pthread_cond_signal(&posted);
    (void)pthread_mutex_unlock(&lock);
    take_parts(0);
    (void)pthread_mutex_lock(&lock);
    job.threads = 0;
    while (busy > 0) (void)pthread_cond_wait(&finished, &lock);
    (void)pthread_mutex_unlock(&lock);
}
