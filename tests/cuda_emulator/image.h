/* The emulator's cubin is a shared library for the host, and its __shared__ variables are that
 * library's thread-local ones. */
#pragma once

#include <elf.h>
#include <stddef.h>

/* The linker puts the section headers last. */
static inline size_t image_bytes(const Elf64_Ehdr *image)
{
    return image->e_shoff + (size_t)image->e_shnum * image->e_shentsize;
}

/* The last of the type; all zeros if there is none. */
static inline Elf64_Phdr image_segment(const Elf64_Ehdr *image, unsigned type)
{
    const Elf64_Phdr *segments = (const Elf64_Phdr *)((const char *)image + image->e_phoff);
    Elf64_Phdr last = {0};
    for (size_t i = 0; i < image->e_phnum; i++)
        last = segments[i].p_type == type ? segments[i] : last;
    return last;
}
