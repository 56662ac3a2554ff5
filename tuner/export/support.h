/* The C that exported files carry. Each text is that of a file in support/, compiled in. */
#pragma once

extern const char mode_support[], no_openmp_support[], scratch_support[], team_support[];
