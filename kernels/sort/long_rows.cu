// Long rows, on CUB's radix sorts. Each key type costs seconds to build, so there are few.
//
// Keys are sorted straight from the input, with integers taken as unsigned. That leaves one run at
// the front of a row that belongs at its end: the NaNs with a sign, or the integers without one.
// Two more kernels move it, and return at once from a row that has no such run.
#include <algorithm>

#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_segmented_radix_sort.cuh>
#include <thrust/iterator/counting_iterator.h>
#include <thrust/iterator/transform_iterator.h>

#include "sort/keys.cuh"

#define TRY(call)                                                                                  \
    if (const cudaError_t failure = (call)) return failure

namespace ga {
namespace {

constexpr int THREADS = 256, MAX_BLOCKS = 1024;

struct RowStart {
    int length;
    __host__ __device__ int operator()(int row) const { return row * length; }
};

// CUB's sort of one row takes the whole GPU, but is slow to start. So shorter rows are sorted as
// one, and then again by the numbers of their rows. Batches of them bound the scratch memory.
constexpr int64_t LONE_ROW = int64_t(1) << 22, BATCH_KEYS = int64_t(1) << 25;
// Its sort of segments gives each row one block. For keys alone that is quicker still, if the rows
// fill the GPU or are short. Fewer rows can be numbered in a byte.
constexpr int64_t MANY_ROWS = 192, SHORT_SEGMENT = 1 << 14;
using Row = uint8_t;

bool sorts_segments(const ga_sort_job &job) {
    return !job.wants_indices && job.length < LONE_ROW &&
           (job.length <= SHORT_SEGMENT || job.rows >= MANY_ROWS);
}

// Segments are counted in `int`.
int64_t rows_per_call(const ga_sort_job &job) {
    if (job.length >= LONE_ROW) return 1;
    return std::min(job.rows, (sorts_segments(job) ? int64_t(1) << 30 : BATCH_KEYS) / job.length);
}

int bits_for(int64_t rows) { return 64 - __builtin_clzll(rows - 1); }

auto row_starts(const ga_sort_job &job) {
    return thrust::make_transform_iterator(thrust::counting_iterator<int>(0),
                                           RowStart{int(job.length)});
}

// Calls sort(batch, scratch, bytes) for each batch of rows, or only finds the scratch size.
template <class Sort>
cudaError_t in_batches(const ga_sort_job &job, void *scratch, size_t &bytes, Sort sort) {
    const int64_t most = rows_per_call(job);
    const auto from = [&](int64_t row) {
        ga_sort_job batch = job;
        batch.keys = static_cast<const char *>(job.keys) + row * job.length * job.key_bytes;
        batch.result = static_cast<char *>(job.result) +
                       row * job.length * (job.wants_indices ? sizeof(int64_t) : job.key_bytes);
        batch.rows = std::min(most, job.rows - row);
        return batch;
    };
    if (!scratch) {
        size_t for_last = 0;
        TRY(sort(from((job.rows - 1) / most * most), nullptr, for_last));
        TRY(sort(from(0), nullptr, bytes));
        bytes = std::max(bytes, for_last);
        return cudaSuccess;
    }
    for (int64_t row = 0; row < job.rows; row += most) TRY(sort(from(row), scratch, bytes));
    return cudaSuccess;
}

size_t rounded_up(size_t bytes) { return (bytes + 255) / 256 * 256; }

template <class T> T *part(void *scratch, size_t offset) {
    return static_cast<T *>(scratch ? static_cast<void *>(static_cast<char *>(scratch) + offset)
                                    : nullptr);
}

// Rows run along y and columns along x, both in strides.
dim3 grid_for(const ga_sort_job &job) {
    const int64_t rows = std::min<int64_t>(job.rows, MAX_BLOCKS);
    return dim3(unsigned(std::min((job.length + THREADS - 1) / THREADS, MAX_BLOCKS / rows)),
                unsigned(rows));
}

#define FOR_EACH_ROW(row) for (int64_t row = blockIdx.y; row < job.rows; row += gridDim.y)
#define FOR_EACH_COLUMN(column)                                                                    \
    for (int64_t column = blockIdx.x * THREADS + threadIdx.x; column < job.length;                 \
         column += gridDim.x * THREADS)

template <class Bits> __device__ bool belongs_at_end(Bits key, ga_sort_kind kind) {
    return kind == GA_SORT_FLOAT ? key > (sign_bit<Bits> | infinity_bits<Bits>)
                                 : key < sign_bit<Bits>;
}

template <class Bits> __global__ void rotate_rows(ga_sort_job job, Bits *rotated, bool *moved) {
    FOR_EACH_ROW(row) {
        const Bits *sorted = static_cast<const Bits *>(job.result) + row * job.length;
        const bool moves = belongs_at_end(sorted[0], job.kind) &&
                           !belongs_at_end(sorted[job.length - 1], job.kind);
        if (blockIdx.x == 0 && threadIdx.x == 0) moved[row] = moves;
        if (!moves) continue;
        int64_t run = 1, limit = job.length - 1;
        while (run < limit) {
            const int64_t middle = (run + limit) / 2;
            if (belongs_at_end(sorted[middle], job.kind)) run = middle + 1;
            else limit = middle;
        }
        FOR_EACH_COLUMN(column) {
            const int64_t from = column + run;
            rotated[row * job.length + column] =
                sorted[from < job.length ? from : from - job.length];
        }
    }
}

template <class Bits>
__global__ void copy_back(ga_sort_job job, const Bits *rotated, const bool *moved) {
    FOR_EACH_ROW(row) {
        if (!moved[row]) continue;
        FOR_EACH_COLUMN(column) {
            const int64_t at = row * job.length + column;
            static_cast<Bits *>(job.result)[at] = rotated[at];
        }
    }
}

__global__ void number_rows(ga_sort_job job, Row *rows) {
    FOR_EACH_ROW(row) { FOR_EACH_COLUMN(column) rows[row * job.length + column] = Row(row); }
}

// `job` is one batch. The workspace holds two arrays of row numbers, the keys, and then CUB's own.
template <class Key, class Bits>
cudaError_t sort_as_one(const ga_sort_job &job, void *workspace, size_t &bytes) {
    const int64_t count = job.rows * job.length;
    const size_t row_bytes = rounded_up(count * sizeof(Row)),
                 for_cub = 2 * row_bytes + rounded_up(count * sizeof(Key));
    Row *rows = part<Row>(workspace, 0), *shuffled_rows = part<Row>(workspace, row_bytes);
    void *keys = part<void>(workspace, 2 * row_bytes), *room = part<void>(workspace, for_cub);
    if (workspace) {
        number_rows<<<grid_for(job), THREADS, 0, cudaStreamLegacy>>>(job, rows);
        TRY(cudaGetLastError());
    }
    size_t by_keys = workspace ? bytes - for_cub : 0, by_rows = by_keys;
    TRY(cub::DeviceRadixSort::SortPairs(room, by_keys, static_cast<const Key *>(job.keys),
                                        static_cast<Key *>(keys), rows, shuffled_rows, count,
                                        job.rising_bits, job.key_bits, cudaStreamLegacy));
    TRY(cub::DeviceRadixSort::SortPairs(
        room, by_rows, shuffled_rows, rows, static_cast<const Bits *>(keys),
        static_cast<Bits *>(job.result), count, 0, bits_for(job.rows), cudaStreamLegacy));
    bytes = for_cub + std::max(by_keys, by_rows);
    return cudaSuccess;
}

template <class Key, class Bits>
cudaError_t sort_keys(const ga_sort_job &job, void *scratch, size_t &bytes) {
    const auto sort = [&](const ga_sort_job &batch, void *workspace, size_t &workspace_bytes) {
        const Key *keys = static_cast<const Key *>(batch.keys);
        Key *sorted = static_cast<Key *>(batch.result);
        if (batch.rows == 1)
            return cub::DeviceRadixSort::SortKeys(workspace, workspace_bytes, keys, sorted,
                                                  job.length, job.rising_bits, job.key_bits,
                                                  cudaStreamLegacy);
        if (!sorts_segments(job)) return sort_as_one<Key, Bits>(batch, workspace, workspace_bytes);
        return cub::DeviceSegmentedRadixSort::SortKeys(
            workspace, workspace_bytes, keys, sorted, int(batch.rows * job.length), int(batch.rows),
            row_starts(job), row_starts(job) + 1, job.rising_bits, job.key_bits, cudaStreamLegacy);
    };
    TRY(in_batches(job, scratch, bytes, sort));
    if (job.kind == GA_SORT_UNSIGNED) return cudaSuccess;
    const size_t key_bytes = job.rows * job.length * sizeof(Bits);
    if (!scratch) {
        bytes = std::max(bytes, key_bytes + job.rows * sizeof(bool));
        return cudaSuccess;
    }
    Bits *rotated = static_cast<Bits *>(scratch);
    bool *moved = reinterpret_cast<bool *>(static_cast<char *>(scratch) + key_bytes);
    rotate_rows<<<grid_for(job), THREADS, 0, cudaStreamLegacy>>>(job, rotated, moved);
    copy_back<<<grid_for(job), THREADS, 0, cudaStreamLegacy>>>(job, rotated, moved);
    return cudaGetLastError();
}

// In a batch, an index has the number of its row above this many bits.
constexpr int COLUMN_BITS = 32;

template <class Bits> __global__ void rank_and_number(ga_sort_job job, Bits *ranks) {
    FOR_EACH_ROW(row) {
        FOR_EACH_COLUMN(column) {
            const int64_t at = row * job.length + column;
            ranks[at] = rank_of(static_cast<const Bits *>(job.keys)[at], job.kind);
            static_cast<int64_t *>(job.result)[at] = row << COLUMN_BITS | column;
        }
    }
}

// `indices` may be the result itself.
__global__ void keep_columns(ga_sort_job job, const uint64_t *indices) {
    FOR_EACH_ROW(row) {
        FOR_EACH_COLUMN(column) {
            const int64_t at = row * job.length + column;
            static_cast<int64_t *>(job.result)[at] = uint32_t(indices[at]);
        }
    }
}

// `job` is one batch. The workspace holds the ranks, spare ranks and indices, and then CUB's own.
template <class Bits>
cudaError_t sort_indices(const ga_sort_job &job, void *workspace, size_t &bytes) {
    const int64_t count = job.rows * job.length;
    const size_t rank_bytes = rounded_up(count * sizeof(Bits)),
                 for_cub = 2 * rank_bytes + rounded_up(count * sizeof(uint64_t));
    cub::DoubleBuffer<Bits> ranks(part<Bits>(workspace, 0), part<Bits>(workspace, rank_bytes));
    cub::DoubleBuffer<uint64_t> indices(static_cast<uint64_t *>(job.result),
                                        part<uint64_t>(workspace, 2 * rank_bytes));
    void *room = part<void>(workspace, for_cub);
    if (workspace) {
        rank_and_number<<<grid_for(job), THREADS, 0, cudaStreamLegacy>>>(job, ranks.Current());
        TRY(cudaGetLastError());
    }
    size_t by_ranks = workspace ? bytes - for_cub : 0, by_rows = by_ranks;
    TRY(cub::DeviceRadixSort::SortPairs(room, by_ranks, ranks, indices, count, job.rising_bits,
                                        job.key_bits, cudaStreamLegacy));
    if (job.rows > 1)
        TRY(cub::DeviceRadixSort::SortKeys(room, by_rows, indices, count, COLUMN_BITS,
                                           COLUMN_BITS + bits_for(job.rows), cudaStreamLegacy));
    bytes = for_cub + std::max(by_ranks, by_rows);
    if (!workspace) return cudaSuccess;
    if (job.rows > 1) {
        keep_columns<<<grid_for(job), THREADS, 0, cudaStreamLegacy>>>(job, indices.Current());
        return cudaGetLastError();
    }
    if (indices.Current() == job.result) return cudaSuccess;
    return cudaMemcpyAsync(job.result, indices.Current(), count * sizeof(uint64_t),
                           cudaMemcpyDeviceToDevice, cudaStreamLegacy);
}

template <class Bits, class Float>
cudaError_t sort_rows(const ga_sort_job &job, void *scratch, size_t &bytes) {
    if (job.wants_indices) return in_batches(job, scratch, bytes, sort_indices<Bits>);
    return job.kind == GA_SORT_FLOAT ? sort_keys<Float, Bits>(job, scratch, bytes)
                                     : sort_keys<Bits, Bits>(job, scratch, bytes);
}

} // namespace
} // namespace ga

const char *ga_sort_long_rows(const ga_sort_job *job, void *scratch, size_t *scratch_bytes) {
    const cudaError_t error = job->key_bytes == 4
                                  ? ga::sort_rows<uint32_t, float>(*job, scratch, *scratch_bytes)
                                  : ga::sort_rows<uint64_t, double>(*job, scratch, *scratch_bytes);
    if (error == cudaSuccess) return nullptr;
    cudaGetLastError(); // or the next sort would report it again
    return cudaGetErrorString(error);
}
