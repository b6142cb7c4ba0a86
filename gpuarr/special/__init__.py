"""SciPy's special functions, as ufuncs that fuse like any other."""

from gpuarr._core import ufuncs as _ufuncs
from gpuarr._runtime._missing import explain_missing_names as _explain_missing_names
from gpuarr.special._formulas import (
    lambertw,
    multigammaln,
    polygamma,
    sph_harm_y,
    spherical_jn,
    zeta,
)
from gpuarr.special._softmax import log_softmax, logsumexp, softmax

__all__ = [
    "beta",
    "betainc",
    "betaincc",
    "betaincinv",
    "betaln",
    "binom",
    "boxcox",
    "boxcox1p",
    "chdtr",
    "chdtrc",
    "chdtri",
    "dawsn",
    "digamma",
    "ellipe",
    "ellipk",
    "entr",
    "erf",
    "erfc",
    "erfcinv",
    "erfcx",
    "erfinv",
    "exp1",
    "expi",
    "expit",
    "exprel",
    "gamma",
    "gammainc",
    "gammaincc",
    "gammainccinv",
    "gammaincinv",
    "gammaln",
    "huber",
    "i0",
    "i0e",
    "i1",
    "i1e",
    "iv",
    "ive",
    "j0",
    "j1",
    "jn",
    "jv",
    "k0",
    "k0e",
    "k1",
    "k1e",
    "kl_div",
    "kv",
    "kve",
    "lambertw",
    "log_expit",
    "log_ndtr",
    "log_softmax",
    "loggamma",
    "logit",
    "logsumexp",
    "multigammaln",
    "ndtr",
    "ndtri",
    "polygamma",
    "psi",
    "rel_entr",
    "softmax",
    "sph_harm_y",
    "spherical_jn",
    "stdtr",
    "wofz",
    "xlog1py",
    "xlogy",
    "y0",
    "y1",
    "yv",
    "zeta",
]

beta = _ufuncs["beta"]
betainc = _ufuncs["betainc"]
betaincc = _ufuncs["betaincc"]
betaincinv = _ufuncs["betaincinv"]
betaln = _ufuncs["betaln"]
binom = _ufuncs["binom"]
boxcox = _ufuncs["boxcox"]
boxcox1p = _ufuncs["boxcox1p"]
chdtr = _ufuncs["chdtr"]
chdtrc = _ufuncs["chdtrc"]
chdtri = _ufuncs["chdtri"]
dawsn = _ufuncs["dawsn"]
digamma = _ufuncs["digamma"]
ellipe = _ufuncs["ellipe"]
ellipk = _ufuncs["ellipk"]
entr = _ufuncs["entr"]
erf = _ufuncs["erf"]
erfc = _ufuncs["erfc"]
erfcinv = _ufuncs["erfcinv"]
erfcx = _ufuncs["erfcx"]
erfinv = _ufuncs["erfinv"]
exp1 = _ufuncs["exp1"]
expi = _ufuncs["expi"]
expit = _ufuncs["expit"]
exprel = _ufuncs["exprel"]
gamma = _ufuncs["gamma"]
gammainc = _ufuncs["gammainc"]
gammaincc = _ufuncs["gammaincc"]
gammainccinv = _ufuncs["gammainccinv"]
gammaincinv = _ufuncs["gammaincinv"]
gammaln = _ufuncs["gammaln"]
huber = _ufuncs["huber"]
i0 = _ufuncs["i0"]
i0e = _ufuncs["i0e"]
i1 = _ufuncs["i1"]
i1e = _ufuncs["i1e"]
iv = _ufuncs["iv"]
ive = _ufuncs["ive"]
j0 = _ufuncs["j0"]
j1 = _ufuncs["j1"]
jv = _ufuncs["jv"]
k0 = _ufuncs["k0"]
k0e = _ufuncs["k0e"]
k1 = _ufuncs["k1"]
k1e = _ufuncs["k1e"]
kl_div = _ufuncs["kl_div"]
kv = _ufuncs["kv"]
kve = _ufuncs["kve"]
log_expit = _ufuncs["log_expit"]
log_ndtr = _ufuncs["log_ndtr"]
loggamma = _ufuncs["loggamma"]
logit = _ufuncs["logit"]
ndtr = _ufuncs["ndtr"]
ndtri = _ufuncs["ndtri"]
rel_entr = _ufuncs["rel_entr"]
stdtr = _ufuncs["stdtr"]
wofz = _ufuncs["wofz"]
xlog1py = _ufuncs["xlog1py"]
xlogy = _ufuncs["xlogy"]
y0 = _ufuncs["y0"]
y1 = _ufuncs["y1"]
yv = _ufuncs["yv"]

jn = jv
psi = digamma

_explain_missing_names(globals())
