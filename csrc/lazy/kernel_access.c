#include "lazy/kernel_access.h"

#include "base/counters.h"
#include "lazy/claims.h"
#include "lazy/evaluate.h"
#include "lazy/store.h"

int ga_ready_for_kernel(ga_array *const *arrays, int count, int written) {
    ga_claim *claim;
    if (ga_claim_begin(&claim, arrays, count, written) < 0) return -1;
    int status = 0;
    // A launch may let other threads record new readers of an array that has passed the barrier.
    for (int64_t launches = -1; status == 0 && launches != ga_counters.launches;) {
        launches = ga_counters.launches;
        for (int i = 0; status == 0 && i < count; i++)
            status = i < written ? ga_write_barrier(arrays[i]) : ga_evaluate(arrays[i]);
    }
    ga_claim_end(claim);
    return status;
}
