# Lets other compiled modules call arithmetic.py directly, which the learner does in inner loops.

cpdef double log(double x) noexcept
cpdef double exp(double x) noexcept
cpdef double logistic(double log_odds) noexcept
