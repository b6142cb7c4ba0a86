// The loops of the special functions.
#include "scalar/special_bessel.h"
#include "scalar/special_beta.h"
#include "scalar/special_complex.h"
#include "scalar/special_complex_bessel.h"
#include "scalar/special_cylinder.h"
#include "scalar/special_entropy.h"
#include "scalar/special_erf.h"
#include "scalar/special_gamma.h"
#include "scalar/special_incomplete.h"
#include "scalar/special_integrals.h"
#include "scalar/special_lambert.h"
#include "scalar/special_legendre.h"
#include "scalar/special_quantiles.h"
#include "scalar/special_waves.h"
#include "scalar/special_zeta.h"

#include "cpu/rows.h"

ga_loop ga::special_loop(ga_op op, ga_dtype loop) { return family_loop<Family::special>(op, loop); }
