#include "tuner/search/gaussian.h"

#include <math.h>

/* Four floats at a time, which every x86-64 and AArch64 has. A compiler may not reorder a sum of
 * floats, so it would leave the model's inner loops scalar. */
enum { LANES = 4 };

typedef float lanes __attribute__((vector_size(LANES * sizeof(float))));
typedef int32_t lane_mask __attribute__((vector_size(sizeof(lanes))));

static lanes lanes_at(const float *from)
{
    lanes loaded;
    memcpy(&loaded, from, sizeof loaded);
    return loaded;
}

static lanes lanes_at_most(lanes values, float most)
{
    lanes limit = {most, most, most, most};
    lane_mask below = values < limit;
    return (lanes)((below & (lane_mask)values) | (~below & (lane_mask)limit));
}

static float lanes_sum(lanes values)
{
    return (values[0] + values[2]) + (values[1] + values[3]);
}

/* The correlation of two points' inputs: exp(-distance), or Matérn 1/2. It is the roughest of that
 * family, as a kernel's time jumps from one config to the next. */
static float correlation(const struct features *features, const float *a, const float *b)
{
    /* No difference counts for more than 1, so whole numbers stand for unordered values. */
    lanes sum = {0};
    for (size_t i = 0; i < features->count; i += LANES) {
        lanes difference = lanes_at(a + i) - lanes_at(b + i);
        sum += lanes_at(features->weights + i) * lanes_at_most(difference * difference, 1);
    }
    return expf(-sqrtf(lanes_sum(sum)));
}

/* Reads on to a multiple of 8, where one of the two must hold zeros. */
static float dot(const float *a, const float *b, size_t count)
{
    lanes even = {0};
    lanes odd = {0};
    for (size_t i = 0; i < count; i += 2 * (size_t)LANES) {
        even += lanes_at(a + i) * lanes_at(b + i);
        odd += lanes_at(a + i + LANES) * lanes_at(b + i + LANES);
    }
    return lanes_sum(even + odd);
}

/* One step of forward substitution. */
static float solve_row(const struct gaussian *gaussian, size_t row, float right,
                       const float *solved)
{
    return (right - dot(gaussian->factor[row], solved, row)) * gaussian->inverse_diagonal[row];
}

void forecast_start(struct forecast *forecast, const struct gaussian *gaussian,
                    const struct point *point, float prior)
{
    forecast->depth = 0;
    forecast->prior = prior;
    forecast->variance = 1 + gaussian->doubt * gaussian->doubt * prior * prior;
    features_of(gaussian->features, point, forecast->inputs);
}

static void catch_up(struct forecast *forecast, const struct gaussian *gaussian)
{
    /* In two loops, so that the exponentials need not wait for the substitution. */
    float *weights = forecast->weights,
          shared = gaussian->doubt * gaussian->doubt * forecast->prior;
    for (size_t row = forecast->depth; row < gaussian->count; row++)
        weights[row] = correlation(gaussian->features, forecast->inputs, gaussian->inputs[row]) +
                       shared * gaussian->priors[row];
    for (size_t row = forecast->depth; row < gaussian->count; row++) {
        weights[row] = solve_row(gaussian, row, weights[row], weights);
        forecast->variance -= weights[row] * weights[row];
    }
    forecast->variance = forecast->variance > 0 ? forecast->variance : 0;
    forecast->depth = gaussian->count;
}

void gaussian_add(struct gaussian *gaussian, const struct point *point, float prior)
{
    struct forecast forecast = {0};
    forecast_start(&forecast, gaussian, point, prior);
    catch_up(&forecast, gaussian);
    size_t row = gaussian->count++;
    gaussian->priors[row] = prior;
    memcpy(gaussian->inputs[row], forecast.inputs, sizeof forecast.inputs);
    memcpy(gaussian->factor[row], forecast.weights, sizeof forecast.weights);
    gaussian->inverse_diagonal[row] = 1 / sqrtf(forecast.variance + gaussian->noise);
}

void gaussian_clear(struct gaussian *gaussian)
{
    gaussian->count = 0;
    memset(gaussian->residuals, 0, sizeof gaussian->residuals);
}

void gaussian_fit(struct gaussian *gaussian, const float *targets)
{
    size_t count = gaussian->count;
    size_t known = 0;
    float *residuals = gaussian->residuals;
    float ones[GAUSSIAN_ROWS] = {0};
    for (size_t row = 0; row < count; row++) {
        residuals[row] = 0;
        if (isnan(targets[row]))
            continue;
        ones[row] = solve_row(gaussian, row, 1, ones);
        residuals[row] = solve_row(
            gaussian, row, targets[row] - gaussian->belief * gaussian->priors[row], residuals);
        known++;
    }
    float mean = known ? dot(ones, residuals, count) / dot(ones, ones, count) : 0;
    gaussian->highest = count ? -(double)INFINITY : 0;
    for (size_t row = 0; row < count; row++) {
        residuals[row] -= mean * ones[row];
        float target = targets[row];
        if (isnan(target))
            target = mean + gaussian->belief * gaussian->priors[row] +
                     dot(gaussian->factor[row], residuals, row);
        gaussian->highest = fmax(gaussian->highest, target);
    }
    gaussian->mean = mean;
    /* One imagined residual of 1 keeps the search exploring while all targets are equal. */
    gaussian->scale = sqrt((1.0 + dot(residuals, residuals, count)) / (1.0 + (double)known));
}

void gaussian_weights(const struct gaussian *gaussian, float *weights)
{
    memcpy(weights, gaussian->residuals, gaussian->count * sizeof *weights);
    for (size_t row = gaussian->count; row-- > 0;) {
        weights[row] *= gaussian->inverse_diagonal[row];
        for (size_t earlier = 0; earlier < row; earlier++)
            weights[earlier] -= gaussian->factor[row][earlier] * weights[row];
    }
}

float gaussian_mean_at(const struct gaussian *gaussian, const float *weights,
                       const struct point *point)
{
    float inputs[MAX_FEATURES] = {0}, mean = 0;
    features_of(gaussian->features, point, inputs);
    for (size_t row = 0; row < gaussian->count; row++)
        mean += weights[row] * correlation(gaussian->features, inputs, gaussian->inputs[row]);
    return mean;
}

double forecast_gain(struct forecast *forecast, const struct gaussian *gaussian, double exploration)
{
    catch_up(forecast, gaussian);
    double mean = gaussian->mean + gaussian->belief * forecast->prior +
                  dot(forecast->weights, gaussian->residuals, gaussian->count);
    double deviation = exploration * gaussian->scale * sqrtf(forecast->variance) + 1e-6;
    double z = (mean - gaussian->highest) / deviation;
    /* Far below the best the two terms cancel, so take the tail's leading term. It keeps the order
     * of hopeless points, and never reaches 0. */
    double density = exp(-0.5 * (z * z < 1000 ? z * z : 1000)) / sqrt(2 * M_PI);
    if (z < -3)
        return deviation * density / (z * z + 2.6);
    return deviation * (z * 0.5 * erfc(-z * M_SQRT1_2) + density);
}
