/* NVRTC has none of the C library's headers, which a source written for nvcc includes as a matter
 * of course. It has their functions built in, so only some types and constants need defining. */
#pragma once

#include <stdio.h>

/* Writes what stands in for those of the headers that the source includes, and then the source
 * without their #include lines. Its lines keep their numbers. */
void stand_ins_write(FILE *out, const char *source);
