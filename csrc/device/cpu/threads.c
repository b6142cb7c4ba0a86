// A thread spins for a moment before it sleeps, since waking one takes about as long as a job of
// some 100,000 elements does, and jobs come in quick succession.
#include "device/cpu/threads.h"

#include <fenv.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <time.h>

enum { CACHE_LINE = 64 };
// A wait first pauses, then yields, and at last sleeps. These count its rounds.
enum { PAUSES = 256, YIELDS_WHEN_IDLE = 256, YIELDS_IN_A_JOB = 1 << 14, NAP_NANOSECONDS = 200000 };

typedef struct {
    _Alignas(CACHE_LINE) atomic_llong taken;
} counter;

typedef struct ga_job {
    ga_work work;
    void *context;
    int64_t parts;
    int stretches;
    fenv_t environment; // a library may have changed the caller's rounding since the pool started
    atomic_int status;
    _Alignas(CACHE_LINE) atomic_llong turn;
    counter *progress; // for each stretch
} job;

// A thread takes itself from IDLE to ASLEEP, and from OFFERED through WORKING to IDLE. The caller
// offers a job, and withdraws an offer that has not been taken.
enum { IDLE, ASLEEP, OFFERED, WORKING };

typedef struct {
    _Alignas(CACHE_LINE) atomic_int state;
    job *job; // NULL tells it to end
    sem_t wake;
    pthread_t thread;
} member;

static member pool[GA_MAX_CPU_THREADS]; // the first stands for the caller
static int started = 1;
static atomic_flag in_use = ATOMIC_FLAG_INIT;

static void relax(int64_t round) {
    if (round >= PAUSES + YIELDS_IN_A_JOB) {
        (void)nanosleep(&(struct timespec){0, NAP_NANOSECONDS}, NULL);
    } else if (round >= PAUSES) {
        (void)sched_yield();
    } else {
#ifdef __x86_64__
        __builtin_ia32_pause();
#endif
    }
}

static bool change_state(member *m, int from, int to) {
    return atomic_load(&m->state) == from && atomic_compare_exchange_strong(&m->state, &from, to);
}

bool ga_job_is_stopped(const ga_worker *worker) { return atomic_load(&worker->job->status) != 0; }

bool ga_next_part(ga_worker *worker) {
    const job *j = worker->job;
    for (; worker->stretches_emptied < j->stretches; worker->stretches_emptied++) {
        if (ga_job_is_stopped(worker)) return false;
        const int stretch = (worker->thread + worker->stretches_emptied) % j->stretches;
        const int64_t part =
            j->parts * stretch / j->stretches + atomic_fetch_add(&j->progress[stretch].taken, 1);
        if (part < j->parts * (stretch + 1) / j->stretches) {
            worker->part = part;
            return true;
        }
    }
    return false;
}

void ga_begin_turn(const ga_worker *worker) {
    for (int64_t round = 0; atomic_load(&worker->job->turn) != worker->part; round++) relax(round);
}

void ga_end_turn(const ga_worker *worker) { atomic_store(&worker->job->turn, worker->part + 1); }

static int take_part_in(job *j, int thread) {
    ga_worker worker = {j, thread, 0, -1};
    const int status = j->work(j->context, &worker);
    // The first to fail has the cause. Others may only have seen the job stop.
    if (status != 0 && worker.part >= 0)
        atomic_compare_exchange_strong(&j->status, &(int){0}, status);
    return status;
}

static job *wait_for_offer(member *m) {
    for (int64_t round = 0; !change_state(m, OFFERED, WORKING); round++) {
        if (round < PAUSES + YIELDS_WHEN_IDLE) {
            relax(round);
        } else if (change_state(m, IDLE, ASLEEP)) {
            while (sem_wait(&m->wake) != 0) continue;
            round = 0;
        }
    }
    return m->job;
}

static void *serve(void *argument) {
    member *m = argument;
    for (job *j; (j = wait_for_offer(m)); atomic_store(&m->state, IDLE))
        if (fesetenv(&j->environment) == 0) (void)take_part_in(j, (int)(m - pool));
    return NULL;
}

static void offer(member *m, job *j) {
    m->job = j;
    if (atomic_exchange(&m->state, OFFERED) == ASLEEP) (void)sem_post(&m->wake);
}

// Python warns of a fork while other threads run. They start again at need. A fork that comes in
// the middle of a job has passed none of Python's hooks (gil.h), and so is only a step towards an
// exec.
static void stop_before_fork(void) {
    if (atomic_flag_test_and_set(&in_use)) return;
    for (; started > 1; started--) {
        member *m = &pool[started - 1];
        offer(m, NULL);
        (void)pthread_join(m->thread, NULL);
        (void)sem_destroy(&m->wake);
    }
    atomic_flag_clear(&in_use);
}

static void forget_threads(void) {
    started = 1;
    atomic_flag_clear(&in_use);
}

// Signals are for Python's threads.
static void start_threads(int count) {
    static bool knows_forks;
    sigset_t all, before;
    knows_forks = knows_forks || pthread_atfork(stop_before_fork, NULL, forget_threads) == 0;
    if (!knows_forks || sigfillset(&all) != 0 || pthread_sigmask(SIG_SETMASK, &all, &before) != 0)
        return;
    for (; started < count; started++) {
        member *m = &pool[started];
        atomic_store(&m->state, IDLE);
        if (sem_init(&m->wake, 0, 0) != 0 || pthread_create(&m->thread, NULL, serve, m) != 0) break;
    }
    (void)pthread_sigmask(SIG_SETMASK, &before, NULL);
}

static int run_on_pool(job *j, int threads, ga_dealing dealing) {
    static counter progress[GA_MAX_CPU_THREADS];
    if (started < threads) start_threads(threads);
    if (started < threads) threads = started;
    j->stretches = dealing == GA_IN_ORDER ? 1 : threads;
    j->progress = progress;
    for (int i = 0; i < j->stretches; i++) atomic_store(&progress[i].taken, 0);
    for (int i = 1; i < threads; i++) offer(&pool[i], j);
    const int status = take_part_in(j, 0);
    for (int i = 1; i < threads; i++) (void)change_state(&pool[i], OFFERED, IDLE);
    for (int i = 1; i < threads; i++)
        for (int64_t round = 0; atomic_load(&pool[i].state) == WORKING; round++) relax(round);
    // A thread that has taken one part has either taken all that were left, or stopped the job.
    for (int i = 0; i < j->stretches; i++)
        if (atomic_load(&progress[i].taken) > 0) return atomic_load(&j->status);
    return status;
}

int ga_share_parts(int threads, int64_t parts, ga_dealing dealing, ga_work work, void *context) {
    counter alone = {0};
    job j = {work, context, parts, 1, .progress = &alone};
    if (threads > parts) threads = (int)parts;
    if (threads <= 1 || fegetenv(&j.environment) != 0 || atomic_flag_test_and_set(&in_use))
        return work(context, &(ga_worker){&j, 0, 0, -1});
    const int status = run_on_pool(&j, threads, dealing);
    atomic_flag_clear(&in_use);
    return status;
}
