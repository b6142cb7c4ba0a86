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

// CUB's sort of segments gives each row one block. Its sort of one row takes the whole GPU, but
// costs about as much to start as a block takes for this many keys.
constexpr int64_t KEYS_PER_START = 12000, MAX_SEGMENT = int64_t(1) << 21;

// The rows that go into one call. Segments are counted in `int`.
int64_t rows_per_call(const ga_sort_job &job) {
    if (job.length > MAX_SEGMENT || job.rows * KEYS_PER_START < job.length) return 1;
    return std::min(job.rows, (int64_t(1) << 30) / job.length);
}

auto row_starts(const ga_sort_job &job) {
    return thrust::make_transform_iterator(thrust::counting_iterator<int>(0),
                                           RowStart{int(job.length)});
}

// Calls sort(first_key, rows, scratch, bytes) for each batch of rows, or only finds the scratch
// size.
template <class Sort>
cudaError_t in_batches(const ga_sort_job &job, void *scratch, size_t &bytes, Sort sort) {
    const int64_t batch = rows_per_call(job);
    if (!scratch) {
        size_t for_rest = 0;
        if (job.rows % batch) TRY(sort(0, job.rows % batch, nullptr, for_rest));
        TRY(sort(0, batch, nullptr, bytes));
        bytes = std::max(bytes, for_rest);
        return cudaSuccess;
    }
    for (int64_t row = 0; row < job.rows; row += batch)
        TRY(sort(row * job.length, std::min(batch, job.rows - row), scratch, bytes));
    return cudaSuccess;
}

size_t rounded_up(size_t bytes) { return (bytes + 255) / 256 * 256; }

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

template <class Key, class Bits>
cudaError_t sort_keys(const ga_sort_job &job, void *scratch, size_t &bytes) {
    const auto sort = [&](int64_t first, int64_t rows, void *workspace, size_t &workspace_bytes) {
        const Key *keys = static_cast<const Key *>(job.keys) + first;
        Key *sorted = static_cast<Key *>(job.result) + first;
        if (rows == 1)
            return cub::DeviceRadixSort::SortKeys(workspace, workspace_bytes, keys, sorted,
                                                  job.length, job.rising_bits, job.key_bits,
                                                  cudaStreamLegacy);
        return cub::DeviceSegmentedRadixSort::SortKeys(
            workspace, workspace_bytes, keys, sorted, int(rows * job.length), int(rows),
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

template <class Bits> __global__ void rank_and_number(ga_sort_job job, Bits *ranks) {
    FOR_EACH_ROW(row) {
        FOR_EACH_COLUMN(column) {
            const int64_t at = row * job.length + column;
            ranks[at] = rank_of(static_cast<const Bits *>(job.keys)[at], job.kind);
            static_cast<int64_t *>(job.result)[at] = column;
        }
    }
}

// The scratch holds the ranks, spare ranks and indices for one batch, and then CUB's own.
template <class Bits>
cudaError_t sort_indices(const ga_sort_job &job, void *scratch, size_t &bytes) {
    const size_t batch = rows_per_call(job) * job.length,
                 spare_ranks = rounded_up(job.rows * job.length * sizeof(Bits)),
                 spare_indices = spare_ranks + rounded_up(batch * sizeof(Bits)),
                 for_cub = spare_indices + rounded_up(batch * sizeof(int64_t));
    const auto part = [&](size_t offset) -> void * {
        return scratch ? static_cast<char *>(scratch) + offset : nullptr;
    };
    const auto sort = [&](int64_t first, int64_t rows, void *workspace, size_t &workspace_bytes) {
        int64_t *result = static_cast<int64_t *>(job.result) + first;
        cub::DoubleBuffer<Bits> ranks(static_cast<Bits *>(part(first * sizeof(Bits))),
                                      static_cast<Bits *>(part(spare_ranks)));
        cub::DoubleBuffer<int64_t> indices(result, static_cast<int64_t *>(part(spare_indices)));
        TRY(rows == 1 ? cub::DeviceRadixSort::SortPairs(workspace, workspace_bytes, ranks, indices,
                                                        job.length, job.rising_bits, job.key_bits,
                                                        cudaStreamLegacy)
                      : cub::DeviceSegmentedRadixSort::SortPairs(
                            workspace, workspace_bytes, ranks, indices, int(rows * job.length),
                            int(rows), row_starts(job), row_starts(job) + 1, job.rising_bits,
                            job.key_bits, cudaStreamLegacy));
        if (!workspace || indices.Current() == result) return cudaSuccess;
        return cudaMemcpyAsync(result, indices.Current(), rows * job.length * sizeof(int64_t),
                               cudaMemcpyDeviceToDevice, cudaStreamLegacy);
    };
    size_t cub_bytes = scratch ? bytes - for_cub : 0;
    if (scratch) {
        rank_and_number<<<grid_for(job), THREADS, 0, cudaStreamLegacy>>>(
            job, static_cast<Bits *>(scratch));
        TRY(cudaGetLastError());
    }
    TRY(in_batches(job, part(for_cub), cub_bytes, sort));
    bytes = for_cub + cub_bytes;
    return cudaSuccess;
}

template <class Bits, class Float>
cudaError_t sort_rows(const ga_sort_job &job, void *scratch, size_t &bytes) {
    if (job.wants_indices) return sort_indices<Bits>(job, scratch, bytes);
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
