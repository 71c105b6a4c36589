/* Powers, logarithms, angles and buckets. They fail where PostgreSQL's do. */
#include "base/functions/kernel.h"

#include <math.h>

ROW_KERNEL(power, 2, TYPE_FLOAT) {
    double base = row_float(row, 0), exponent = row_float(row, 1), value = pow(base, exponent);
    if ((base == 0 && exponent < 0) || (base < 0 && !isnan(exponent) && floor(exponent) != exponent))
        return give_error(row, "{1} to the power {2} is undefined");
    if (isfinite(base) && isfinite(exponent) && (isinf(value) || (value == 0 && base != 0)))
        return give_error(row, "{1} to the power {2} does not fit in a FLOAT");
    return give_float(row, value);
}

ROW_KERNEL(square_root, 1, TYPE_FLOAT) {
    double value = row_float(row, 0);
    return value < 0 ? give_error(row, "cannot take the square root of {1}") : give_float(row, sqrt(value));
}

ROW_KERNEL(exponential, 1, TYPE_FLOAT) {
    double value = exp(row_float(row, 0));
    if (isfinite(row_float(row, 0)) && (isinf(value) || value == 0))
        return give_error(row, "exp({1}) does not fit in a FLOAT");
    return give_float(row, value);
}

ALWAYS_INLINE bool give_logarithm(Row *row, double (*logarithm)(double)) {
    double value = row_float(row, 0);
    return value <= 0 ? give_error(row, "cannot take the logarithm of {1}") : give_float(row, logarithm(value));
}

ROW_KERNEL(natural_logarithm, 1, TYPE_FLOAT) {
    return give_logarithm(row, log);
}

ROW_KERNEL(common_logarithm, 1, TYPE_FLOAT) {
    return give_logarithm(row, log10);
}

ROW_KERNEL(logarithm_to_base, 2, TYPE_FLOAT) {
    double base = row_float(row, 0), value = row_float(row, 1);
    if (base <= 0 || value <= 0)
        return give_error(row, "cannot take the logarithm of {2} to the base {1}");
    return base == 1 ? give_null(row) : give_float(row, log10(value) / log10(base));
}

/* Exact at the powers of two, which a quotient of logarithms is not. */
static double binary_logarithm_of(double value) {
    double quotient = log(value) / M_LN2, whole = rint(quotient);
    return pow(2, fmin(whole, 1023)) == value ? whole : quotient;
}

ROW_KERNEL(binary_logarithm, 1, TYPE_FLOAT) {
    return give_logarithm(row, binary_logarithm_of);
}

#define RADIANS_PER_DEGREE 0.0174532925199432957692

ALWAYS_INLINE bool give_angle(Row *row, double angle) {
    double given = row_float(row, 0);
    if ((isinf(angle) && !isinf(given)) || (angle == 0 && given != 0))
        return give_error(row, "the angle {1} does not fit in a FLOAT once it is converted");
    return give_float(row, angle);
}

ROW_KERNEL(degrees, 1, TYPE_FLOAT) {
    return give_angle(row, row_float(row, 0) / RADIANS_PER_DEGREE);
}

ROW_KERNEL(radians, 1, TYPE_FLOAT) {
    return give_angle(row, row_float(row, 0) * RADIANS_PER_DEGREE);
}

ROW_KERNEL(pi, 0, TYPE_FLOAT) {
    return give_float(row, M_PI);
}

/* Adding zero makes -0 into 0. The two are one value, and rows that merge may keep either. */
static double cot(double angle) {
    return 1 / tan(angle + 0.0);
}

/* The C library gives NaN for a number that is outside a function's domain. */
#define LIBRARY_KERNEL(name)                                                                                           \
    ROW_KERNEL(name##_of, 1, TYPE_FLOAT) {                                                                             \
        double value = name(row_float(row, 0));                                                                        \
        return isnan(value) && !isnan(row_float(row, 0)) ? give_error(row, #name "({1}) is undefined")                 \
                                                         : give_float(row, value);                                     \
    }

LIBRARY_KERNEL(cbrt)
LIBRARY_KERNEL(sin)
LIBRARY_KERNEL(cos)
LIBRARY_KERNEL(tan)
LIBRARY_KERNEL(cot)
LIBRARY_KERNEL(asin)
LIBRARY_KERNEL(acos)
LIBRARY_KERNEL(atan)
LIBRARY_KERNEL(sinh)
LIBRARY_KERNEL(cosh)
LIBRARY_KERNEL(tanh)
LIBRARY_KERNEL(asinh)
LIBRARY_KERNEL(acosh)
LIBRARY_KERNEL(atanh)

/* As in cot, -0 is 0. */
ROW_KERNEL(atan2_of, 2, TYPE_FLOAT) {
    return give_float(row, atan2(row_float(row, 0) + 0.0, row_float(row, 1) + 0.0));
}

/* width_bucket(x, first, last, count) */

#define NO_BUCKETS "cannot put {1} in one of {4} buckets from {2} to {3}"

ALWAYS_INLINE bool is_bucket_count(int64_t count) {
    return count > 0 && count < INT32_MAX;
}

ROW_KERNEL(bucket_of_float, 4, TYPE_INT) {
    double value = row_float(row, 0), first = row_float(row, 1), last = row_float(row, 2);
    int64_t count = row_integer(row, 3);
    if (!is_bucket_count(count) || isnan(value) || !isfinite(first) || !isfinite(last) || first == last)
        return give_error(row, NO_BUCKETS);
    if (first < last ? value < first : value > first)
        return give_integer(row, 0);
    if (first < last ? value >= last : value <= last)
        return give_integer(row, count + 1);
    double bucket = (double)count * (value - first) / (last - first) + 1;
    return isfinite(bucket) ? give_integer(row, (int64_t)bucket) : give_error(row, NO_BUCKETS);
}

ROW_KERNEL(bucket_of_decimal, 4, TYPE_INT) {
    Decimal value = row_decimal(row, 0), first = row_decimal(row, 1), last = row_decimal(row, 2);
    int64_t count = row_integer(row, 3);
    int order = decimal_compare(first, last), direction = order < 0 ? 1 : -1;
    if (!is_bucket_count(count) || !order)
        return give_error(row, NO_BUCKETS);
    if (decimal_compare(value, first) * direction < 0)
        return give_integer(row, 0);
    if (decimal_compare(value, last) * direction >= 0)
        return give_integer(row, count + 1);
    Decimal back = {-first.units, first.scale}, distance, scaled, width, bucket, remainder;
    if (!decimal_add(value, back, &distance) || !decimal_add(last, back, &width) ||
        !decimal_multiply(distance, (Decimal){count, 0}, &scaled) ||
        !decimal_divide_whole(scaled, width, &bucket, &remainder))
        return give_error(row, NO_BUCKETS " within a DECIMAL's 38 digits");
    return give_integer(row, (int64_t)decimal_trimmed(bucket).units + 1);
}

#define OF_FLOAT(name, traits, kernel) OVERLOAD(#name, TYPE_FLOAT, traits, kernel, #name "({1})", TYPE_FLOAT)
#define TOTAL(name) OF_FLOAT(name, 0, name##_of)
#define PARTIAL(name) OF_FLOAT(name, FUNCTION_MAY_REJECT, name##_of)
#define WIDTH_BUCKET(type, kernel)                                                                                     \
    OVERLOAD("width_bucket", TYPE_INT, FUNCTION_MAY_REJECT, kernel, "width_bucket({1}, {2}, {3}, {4}::int)::bigint",   \
             type, type, type, TYPE_INT)
#define LOG2_SQL "ln({1}) / ln(2::float8)"

static const Function functions[] = {
    OVERLOAD("^", TYPE_FLOAT, FUNCTION_MAY_REJECT, power, "power({1}, {2})", TYPE_FLOAT, TYPE_FLOAT),
    OVERLOAD("power", TYPE_FLOAT, FUNCTION_MAY_REJECT, power, "power({1}, {2})", TYPE_FLOAT, TYPE_FLOAT),
    OVERLOAD("pow", TYPE_FLOAT, FUNCTION_MAY_REJECT, power, "power({1}, {2})", TYPE_FLOAT, TYPE_FLOAT),
    OVERLOAD_FOR_BOTH("sqrt", TYPE_FLOAT, FUNCTION_MAY_REJECT, square_root, "sqrt({1})",
                      "IF({1} < 0, fail('Shasta: cannot take the square root of a negative number'), sqrt({1}))",
                      TYPE_FLOAT),
    OVERLOAD("exp", TYPE_FLOAT, FUNCTION_MAY_REJECT, exponential, "exp({1})", TYPE_FLOAT),
    OVERLOAD("ln", TYPE_FLOAT, FUNCTION_MAY_REJECT, natural_logarithm, "ln({1})", TYPE_FLOAT),
    OVERLOAD("log", TYPE_FLOAT, FUNCTION_MAY_REJECT, common_logarithm, "log({1})", TYPE_FLOAT),
    OVERLOAD("log", TYPE_FLOAT, FUNCTION_MAY_REJECT, logarithm_to_base, "log({2}) / nullif(log({1}), 0)", TYPE_FLOAT,
             TYPE_FLOAT),
    OVERLOAD("log10", TYPE_FLOAT, FUNCTION_MAY_REJECT, common_logarithm, "log({1})", TYPE_FLOAT),
    OVERLOAD("log2", TYPE_FLOAT, FUNCTION_MAY_REJECT, binary_logarithm,
             "CASE WHEN power(2, least(round(" LOG2_SQL "), 1023)) = {1} THEN round(" LOG2_SQL ") ELSE " LOG2_SQL
             " END",
             TYPE_FLOAT),
    {.name = "pi", .result = TYPE_FLOAT, .kernel = pi, .postgres = "pi()"},
    OF_FLOAT(degrees, FUNCTION_MAY_OVERFLOW, degrees),
    OF_FLOAT(radians, FUNCTION_MAY_OVERFLOW, radians),
    TOTAL(cbrt),
    PARTIAL(sin),
    PARTIAL(cos),
    PARTIAL(tan),
    OVERLOAD("cot", TYPE_FLOAT, FUNCTION_MAY_REJECT, cot_of, "cot({1} + 0)", TYPE_FLOAT),
    PARTIAL(asin),
    PARTIAL(acos),
    TOTAL(atan),
    TOTAL(sinh),
    TOTAL(cosh),
    TOTAL(tanh),
    TOTAL(asinh),
    PARTIAL(acosh),
    PARTIAL(atanh),
    OVERLOAD("atan2", TYPE_FLOAT, 0, atan2_of, "atan2({1} + 0, {2} + 0)", TYPE_FLOAT, TYPE_FLOAT),
    WIDTH_BUCKET(TYPE_DECIMAL, bucket_of_decimal),
    WIDTH_BUCKET(TYPE_FLOAT, bucket_of_float),
};

const FunctionFamily math_family = {functions, G_N_ELEMENTS(functions)};
