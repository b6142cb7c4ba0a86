// Every op's scalar function.
#ifndef GA_SCALAR_ALL_OPS_H
#define GA_SCALAR_ALL_OPS_H
#include "scalar/elementary.h"
#include "scalar/floating.h"
#include "scalar/index_maps.h"
#include "scalar/integer.h"
#include "scalar/interrupt.h"
#include "scalar/random_rejection.h"
#include "scalar/search.h"
#include "scalar/special_bessel.h"
#include "scalar/special_beta.h"
#include "scalar/special_complex.h"
#include "scalar/special_cylinder.h"
#include "scalar/special_entropy.h"
#include "scalar/special_erf.h"
#include "scalar/special_gamma.h"
#include "scalar/special_incomplete.h"
#include "scalar/special_integrals.h"
#include "scalar/special_lambert.h"
#include "scalar/special_legendre.h"
#include "scalar/special_quantiles.h"
#include "scalar/special_zeta.h"
#endif
