// The values that a scan, select or scatter takes at each place of its space. Each is held as a
// node, so that it is inlined, and so that the write barrier sees what it reads.
#ifndef GA_LAZY_FEED_H
#define GA_LAZY_FEED_H
#include "lazy/lower.h"
#include "lazy/record.h"

enum { GA_MAX_FED = 3 };

typedef struct {
    ga_device *device;
    ga_stack_view space;
    int count;
    ga_array values[GA_MAX_FED];
    bool must_wait;
    ga_lowering lowering;
} ga_feed;

// `space` has dense strides, and at least one element.
void ga_feed_start(ga_feed *feed, ga_device *device, const ga_view *space);
// Adds the program's next result: the value, broadcast to the space and cast.
int ga_feed_add(ga_feed *feed, ga_value value, ga_dtype dtype);

// Starts a task that runs along all the axes.
ga_task *ga_feed_start_task(ga_feed *feed, ga_skeleton skeleton, ga_op combine);
void ga_feed_lower(ga_feed *feed);
// Gives GA_RETRY, after evaluating them, if parts of the lowered values should not be inlined.
int ga_feed_settle(ga_feed *feed);
int ga_feed_launch(ga_feed *feed, const ga_view *output);

// Releases the values, waits if exported memory was used, and passes the status on.
int ga_feed_finish(ga_feed *feed, int status);

#endif
