/* The environment variables that describe the emulated node. README.md lists them. */
#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { UUID_BYTES = 16, MAX_DEVICES = 16 };

/* A value "@PATH" is read from that file each time, so a test can change it under a worker. */
static inline long setting(const char *name, long otherwise)
{
    char text[64];
    snprintf(text, sizeof text, "HONE_EMULATOR_%s", name);
    const char *value = getenv(text);
    if (value && value[0] == '@') {
        FILE *file = fopen(value + 1, "re");
        value = file ? fgets(text, sizeof text, file) : NULL;
        if (file)
            fclose(file);
    }
    return value && value[0] ? strtol(value, NULL, 0) : otherwise;
}

static inline int setting_device_count(void)
{
    long count = setting("DEVICES", 2);
    return (int)(count < MAX_DEVICES ? count : MAX_DEVICES);
}

static inline void device_uuid(int ordinal, unsigned char uuid[UUID_BYTES])
{
    memset(uuid, 0xe0 + ordinal, UUID_BYTES);
}
