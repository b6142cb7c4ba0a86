// The queue's kernel: runs small tasks one after another, for as long as the host appends them.
//
// The first block takes the records, and runs tiny tasks alone, where a barrier costs next to
// nothing and the data stay in its cache. The cluster's other blocks sleep until a task is wide.
//
// module: cuda/interpreter/interpreter
// nvcc: -rdc=true --expt-relaxed-constexpr --jump-table-density=0
#include "cuda/interpreter/queue/brief.cuh"
#include "cuda/interpreter/queue/inbox.cuh"
#include "cuda/interpreter/queue/reduce.cuh"
#include "cuda/interpreter/queue/rotation.cuh"
#include "cuda/interpreter/queue/select.cuh"
#include "cuda/interpreter/queue/team.cuh"

namespace ga::queue {

template <class Word> GA_INLINE void copy_words(char *target, const char *source, int nbytes) {
#pragma unroll 1
    for (int i = threadIdx.x; i < nbytes / int(sizeof(Word)); i += GA_QUEUE_THREADS)
        reinterpret_cast<Word *>(target)[i] = reinterpret_cast<const Word *>(source)[i];
}

GA_INLINE void run_copy(const ga_queued_transfer &copy) {
    const char *source = copy.source ? copy.source : reinterpret_cast<const char *>(&copy + 1);
    if ((u64(copy.target) | u64(source) | copy.header.size) % 4 == 0)
        copy_words<u32>(copy.target, source, copy.header.size);
    else copy_words<u8>(copy.target, source, copy.header.size);
}

GA_INLINE void run_reply(const ga_queued_transfer &request) {
    const int first = 4 * threadIdx.x;
    if (first >= request.header.size) return;
    u64 word = u64(request.header.ticket) << 32;
#pragma unroll
    for (int i = 0; i < 4; i++)
        if (first + i < request.header.size)
            word |= u32(*global_at<u8>(request.source + first + i)) << 8 * i;
    reinterpret_cast<volatile u64 *>(request.target)[threadIdx.x] = word;
}

GA_INLINE void run_map(const Task &task, ga_record_header record, Team team) {
    const int first = blockIdx.x * GA_QUEUE_THREADS;
    if (first + first_of_warp() >= record.size && record.kind != GA_RECORD_SELECT) return;
    int packed = 0;
    run_line(task, {int(first + threadIdx.x), team.threads(), record.size},
             [&](Line line, const auto &at) {
                 constexpr int COUNT = sizeof at / sizeof *at;
                 if (record.kind == GA_RECORD_MAP) store_outputs(task, line, at);
                 else if (record.kind == GA_RECORD_SCATTER) scatter_outputs<COUNT>(task, line);
                 else if constexpr (COUNT == 1) pack_selected(task, line, packed);
             });
}

GA_INLINE void run_record(u32 offset, ga_record_header record) {
    const Team team = {record.mode == GA_RUNS_WIDE ? cluster_blocks() : 1};
    const Task task(image_address() + offset, image_address() + 8 * threadIdx.x);
    if (record.kind <= GA_RECORD_SELECT) run_map(task, record, team);
    else if (record.kind <= GA_RECORD_DOT) run_reduction(task, record.kind == GA_RECORD_DOT, team);
    else if (record.kind == GA_RECORD_COPY) run_copy(*shared_at<ga_queued_transfer>(offset));
    else run_reply(*shared_at<ga_queued_transfer>(offset));
    team.sync();
}

// Hands the first block's span, and its records, to the others.
GA_INLINE Span share_span(Span span) {
    if (blockIdx.x == 0 && threadIdx.x == 0) note().span = span;
    sync_cluster();
    if (blockIdx.x == 0) return span;
    const u32 own = sizeof(uint4) * threadIdx.x;
    span = in_first_block<Note>(GA_QUEUE_NOTE)->span;
    if (span.begin <= own && own < span.end) *shared_at<uint4>(own) = *in_first_block<uint4>(own);
    __syncthreads();
    return span;
}

extern "C" __global__ __launch_bounds__(GA_QUEUE_THREADS, 1) void serve_queue(ga_ring *ring,
                                                                              u64 published) {
    if (blockIdx.x >= cluster_blocks()) return;
    Inbox inbox(ring, published);
    if constexpr (CAN_ROTATE) prepare_turns();
    u32 shared_records = 0; // bytes of the last span that are still to run
#pragma unroll 1
    for (;;) {
        ga_record_header record;
        const bool found = blockIdx.x == 0 && inbox.find_record(record);
        if (found && is_brief(record)) {
            run_brief_records(inbox, record);
            continue;
        }
        if (CAN_ROTATE && found && record.mode == GA_RUNS_ROTATED) {
            run_rotation(inbox, record);
            continue;
        }
        if (shared_records == 0 && (!found || record.mode == GA_RUNS_WIDE)) {
            const Span span = share_span(found ? inbox.wide_span() : Span{});
            if (span.begin == span.end) break;
            inbox.used = span.begin;
            shared_records = span.end - span.begin;
        }
        if (blockIdx.x > 0) record = header_at(inbox.used);
        run_record(inbox.used, record);
        inbox.used += record.bytes;
        if (record.mode == GA_RUNS_WIDE) shared_records -= record.bytes;
    }
    if (blockIdx.x == 0) inbox.close();
    // A block's shared memory must outlast the others' reads of it.
    sync_cluster();
}

} // namespace ga::queue
