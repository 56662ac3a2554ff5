/* A GPU kernel's entry may have knobs in braces, as "ops::add<float, {block}>" does. Each stands
 * for its macro, so one name serves every config, and the compiler fills in the values. */
#pragma once

#include "tuner/catalog/kernel.h"

/* Gives the entry with macros for its knobs, in ENTRY_SIZE bytes. Fails unless that is a function's
 * name in which no knob is set at run time. */
bool knob_entry_expand(struct kernel *kernel, const char *text, char *entry, struct error *error);
