/* A small simulation with loops of several kinds, whose compiler flags tests/bench/functions tunes.
 */
#include <math.h>
#include <stdio.h>

enum { BODIES = 600, STEPS = 10, SIDE = 160 };

static float x[BODIES], y[BODIES], speed_x[BODIES], speed_y[BODIES];
static float field[SIDE][SIDE], next[SIDE][SIDE];

static void attract(int body)
{
    float force_x = 0, force_y = 0;
    for (int other = 0; other < BODIES; other++) {
        float dx = x[other] - x[body], dy = y[other] - y[body];
        float inverse = 1 / sqrtf(dx * dx + dy * dy + 1);
        force_x += dx * inverse * inverse * inverse;
        force_y += dy * inverse * inverse * inverse;
    }
    speed_x[body] += force_x;
    speed_y[body] += force_y;
}

static void diffuse(float from[SIDE][SIDE], float to[SIDE][SIDE])
{
    for (int i = 1; i < SIDE - 1; i++)
        for (int j = 1; j < SIDE - 1; j++)
            to[i][j] = (from[i - 1][j] + from[i + 1][j] + from[i][j - 1] + from[i][j + 1] + 1) / 5;
}

int main(void)
{
    for (int body = 0; body < BODIES; body++) {
        x[body] = (float)(body * 37 % SIDE);
        y[body] = (float)(body * 59 % (SIDE - 1));
    }
    for (int step = 0; step < STEPS; step++) {
        for (int body = 0; body < BODIES; body++)
            attract(body);
        for (int body = 0; body < BODIES; body++) {
            x[body] += speed_x[body] / 100;
            y[body] += speed_y[body] / 100;
        }
        for (int pass = 0; pass < 100; pass++) {
            diffuse(field, next);
            diffuse(next, field);
        }
    }
    printf("%.2f %.2f\n", (double)x[BODIES / 2], (double)field[2][2]);
    return 0;
}
