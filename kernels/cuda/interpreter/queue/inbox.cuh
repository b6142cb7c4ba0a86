// How the queue's first block takes records from the host's ring, and when it stops.
#pragma once
#include "cuda/interpreter/queue/task.cuh"

namespace ga::queue {

// In clock cycles. Other libraries' work, and their waits, stand behind this kernel in the stream.
constexpr i64 LONGEST_IDLE = 60'000, LONGEST_LIFE = 8'000'000;

// Where the last kernel stopped.
__device__ u32 next_position;

// Records in the window that the whole cluster runs. There are none at the kernel's end.
struct Span {
    u32 begin, end;
};

// What one thread tells its block, and the first block the others.
struct Note {
    u64 published;
    i64 started;
    bool is_final;
    Span span;
    u32 formulas_end;
    u64 turn_barriers[8];
    u8 turn_parities[8];
};
static_assert(sizeof(Note) <= GA_QUEUE_STATES - GA_QUEUE_NOTE);

GA_INLINE Note &note() { return *shared_at<Note>(GA_QUEUE_NOTE); }

GA_INLINE ga_record_header header_at(u32 offset) {
    return read_whole<ga_record_header>(image_address() + offset);
}

GA_INLINE u64 read_published(const ga_ring *ring) {
    u64 published;
    asm volatile("ld.acquire.sys.global.u64 %0, [%1];"
                 : "=l"(published)
                 : "l"(&ring->published)
                 : "memory");
    return published;
}

// Every thread of the first block has the same.
struct Inbox {
    ga_ring *ring;
    u32 serial;
    u32 window, tail;       // positions
    u32 held = 0, used = 0; // bytes of the window
    bool is_final = false;  // all of this kernel's records lie before `tail`

    GA_INLINE Inbox(ga_ring *ring, u64 published)
        : ring(ring), serial(published >> 32), window(next_position), tail(published) {
        if (threadIdx.x == 0) note().started = clock64();
    }

    // For one thread: returns once there are more records, or never will be.
    GA_INLINE void await_records() const {
        u64 published = note().published;
        const i64 since = clock64();
        bool leaves = since - note().started > LONGEST_LIFE;
        while (!leaves && published == (u64(serial) << 32 | tail)) {
            leaves = clock64() - since > LONGEST_IDLE;
            if (!leaves) published = read_published(ring);
        }
        if (leaves) {
            *static_cast<volatile u32 *>(&ring->leaving) = serial;
            __threadfence_system();
            published = read_published(ring);
        }
        note().published = published;
        note().is_final = leaves || published >> 32 != serial;
    }

    // False if no record is left. A read crosses the bus, so the next look at the tail goes with
    // those of the records.
    GA_INLINE bool refill() {
        const bool is_first = held == 0;
        window += used;
        held = used = 0;
        if (threadIdx.x == 0) *static_cast<volatile u32 *>(&ring->taken) = window;
        if (window == tail && !is_final) {
            if (threadIdx.x == 0 && is_first) note().published = read_published(ring);
            if (threadIdx.x == 0) await_records();
            __syncthreads();
            tail = note().published;
            is_final = note().is_final;
        }
        if (window == tail) return false;
        held = min(tail - window, u32(GA_WINDOW_BYTES));
        const u32 own = sizeof(uint4) * threadIdx.x;
        const bool looks = threadIdx.x == GA_QUEUE_THREADS - 1;
        uint4 piece;
        if (own < held)
            piece =
                __ldcv(reinterpret_cast<uint4 *>(ring->records + (window + own) % GA_RING_BYTES));
        const u64 published = looks ? read_published(ring) : 0;
        __syncthreads();
        if (own < held) *shared_at<uint4>(own) = piece;
        if (looks) note().published = published;
        __syncthreads();
        return true;
    }

    // Whether the record at this offset is whole in the window, and is this kernel's to run.
    GA_INLINE bool holds(u32 offset, ga_record_header record) const {
        return (offset < held) & (offset + record.bytes <= held) &
               (i32(record.serial - serial) <= 0);
    }

    // Makes the next record start at `used`. False if this kernel has no more.
    GA_INLINE bool find_record(ga_record_header &record) {
#pragma unroll 1
        while (record = header_at(used), !holds(used, record))
            if ((used < held && i32(record.serial - serial) > 0) || !refill()) return false;
        return true;
    }

    // The wide records that follow one another from `used`.
    GA_INLINE Span wide_span() const {
        u32 end = used;
        for (ga_record_header next;
             next = header_at(end), holds(end, next) && next.mode == GA_RUNS_WIDE;)
            end += next.bytes;
        return {used, end};
    }

    GA_INLINE void close() const {
        if (threadIdx.x == 0)
            *static_cast<volatile u32 *>(&ring->taken) = next_position = window + used;
    }
};

} // namespace ga::queue
