// The loops of NumPy's ufuncs, and the way to all the others.
#include "scalar/elementary.h"
#include "scalar/floating.h"
#include "scalar/index_maps.h"
#include "scalar/integer.h"
#include "scalar/interrupt.h"
#include "scalar/search.h"

#include "cpu/complex_products.h"
#include "cpu/shortcuts.h"

ga_loop ga_op_loop(ga_op op, ga_dtype loop) {
    if (op == GA_OP_search_left) return ga::search_loop<false>(loop);
    if (op == GA_OP_search_right) return ga::search_loop<true>(loop);
    if (ga_loop found = ga::family_loop<ga::Family::numpy>(op, loop)) return found;
    if (ga_loop found = ga::special_loop(op, loop)) return found;
    return ga::random_loop(op, loop);
}
