/* The C that exported files carry. Each text is that of a file in support/, compiled in. */
#pragma once

extern const char launch_support[], mode_support[], nearest_support[], no_openmp_support[],
    scratch_support[], start_support[], tensor_map_support[], team_support[];
