#include "tuner/nvidia/symbols.h"

#include <dlfcn.h>
#include <string.h>

const char *symbols_resolve(void *library, const struct symbol *table, size_t count, void *owner)
{
    const char *missing = NULL;
    for (const struct symbol *symbol = table; symbol < table + count; symbol++) {
        void *address = dlsym(library, symbol->name);
        memcpy((char *)owner + symbol->offset, &address, sizeof address);
        if (!address && !missing)
            missing = symbol->name;
    }
    return missing;
}
