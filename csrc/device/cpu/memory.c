// Faulting in a new block's pages takes longer than most maps do. So a few large blocks are kept
// when they are freed, for the next arrays of their sizes.
#include "device/cpu/memory.h"

#include <sys/mman.h>
#include <unistd.h>

enum { CACHE_LINE = 64, LARGE_BLOCK = 128 << 10, HUGE_PAGE = 2 << 20 };
enum { MOST_KEPT_BLOCKS = 16, MOST_KEPT_BYTES = 256 << 20 };

// The oldest first. The GIL guards them.
static struct {
    char *data;
    size_t nbytes;
} kept[MOST_KEPT_BLOCKS];
static int kept_count;
static size_t kept_bytes;

static bool is_large(size_t nbytes) {
#ifdef __SANITIZE_ADDRESS__
    // The spare bytes around a large block would hide an overrun from the sanitizer.
    return false;
#else
    return nbytes >= LARGE_BLOCK;
#endif
}

// posix_memalign asks malloc for more than it keeps, so a large block that is freed is too short
// for the next of its size, whose pages then fault anew. Such a block is aligned here, after a byte
// that says by how much.
static char *allocate_large(size_t nbytes) {
    char *block = malloc(nbytes + CACHE_LINE);
    if (!block) return NULL;
    char *data = block + CACHE_LINE - (uintptr_t)block % CACHE_LINE;
    data[-1] = (char)(data - block);
    if (nbytes >= (size_t)2 * HUGE_PAGE) {
        // Only a hint, which saves page faults where the kernel takes it.
        size_t lead = -(uintptr_t)data % HUGE_PAGE;
        (void)madvise(data + lead, nbytes - lead, MADV_HUGEPAGE);
    }
    return data;
}

static void free_large(char *data) { free(data - data[-1]); }

static char *take_kept(int i) {
    char *data = kept[i].data;
    kept_bytes -= kept[i].nbytes;
    memmove(kept + i, kept + i + 1, (--kept_count - i) * sizeof *kept);
    return data;
}

static void keep_at_most(int64_t nbytes) {
    while (kept_count > 0 && (int64_t)kept_bytes > nbytes) free_large(take_kept(0));
}

static char *reuse_or_allocate(size_t nbytes) {
    for (int i = kept_count - 1; i >= 0; i--)
        if (kept[i].nbytes == nbytes) return take_kept(i);
    // So the kept blocks never raise the most that arrays take from the system.
    keep_at_most((int64_t)kept_bytes - (int64_t)nbytes);
    return allocate_large(nbytes);
}

int ga_cpu_allocate(ga_device *device, size_t nbytes, ga_memory memory, void **data) {
    if (is_large(nbytes)) *data = reuse_or_allocate(nbytes);
    else if (posix_memalign(data, CACHE_LINE, nbytes ? nbytes : 1) != 0) *data = NULL;
    return 0;
}

void ga_cpu_release(ga_device *device, void *data, size_t nbytes, ga_memory memory) {
    if (!is_large(nbytes)) {
        free(data);
    } else if (nbytes > MOST_KEPT_BYTES) {
        free_large(data);
    } else {
        keep_at_most(MOST_KEPT_BYTES - (int64_t)nbytes);
        if (kept_count == MOST_KEPT_BLOCKS) free_large(take_kept(0));
        kept[kept_count].data = data;
        kept[kept_count++].nbytes = nbytes;
        kept_bytes += nbytes;
    }
}

int ga_cpu_free_cached(ga_device *device) {
    keep_at_most(0);
    return 0;
}

int ga_cpu_memory_info(ga_device *device, size_t *available, size_t *total, size_t *reserved) {
    long page = sysconf(_SC_PAGESIZE);
    long free_pages = sysconf(_SC_AVPHYS_PAGES), pages = sysconf(_SC_PHYS_PAGES);
    if (page < 0 || free_pages < 0 || pages < 0)
        return ga_fail(ga_DeviceError, "the system does not report the size of its memory");
    *available = free_pages * page;
    *total = pages * page;
    *reserved = device->bytes_in_use + kept_bytes;
    return 0;
}
