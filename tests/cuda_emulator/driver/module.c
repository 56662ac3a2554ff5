#include "tests/cuda_emulator/driver/module.h"

#include <dlfcn.h>
#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

#include "tests/cuda_emulator/driver/memory.h"
#include "tests/cuda_emulator/image.h"
#include "tests/cuda_emulator/settings.h"

static CUmodule newest;

/* The ELF ABI's way to a library's thread-local block: {its id, an offset}. */
void *__tls_get_addr(size_t *index);

struct range module_static_shared(CUmodule module)
{
    size_t index[2] = {0};
    if (module->static_shared_bytes == 0 || dlinfo(module->library, RTLD_DI_TLS_MODID, index) != 0)
        return (struct range){0};
    return (struct range){__tls_get_addr(index), module->static_shared_bytes};
}

/* The file stays open, as the loader tells libraries apart by their paths. */
static CUresult open_library(CUmodule module, const Elf64_Ehdr *image)
{
    char path[64];
    module->file = memfd_create("emulated cubin", MFD_CLOEXEC);
    snprintf(path, sizeof path, "/proc/self/fd/%d", module->file);
    Dl_info place;
    if (write(module->file, image, image_bytes(image)) < 0 ||
        !(module->library = dlopen(path, RTLD_NOW | RTLD_LOCAL)) ||
        !(module->info = dlsym(module->library, "emulator_module")) ||
        !dladdr(module->info, &place)) {
        fprintf(stderr, "the emulator cannot load a module: %s\n", dlerror());
        return CUDA_ERROR_INVALID_IMAGE;
    }
    Elf64_Phdr last = image_segment(image, PT_LOAD);
    module->image = (struct range){place.dli_fbase, last.p_vaddr + last.p_memsz};
    module->static_shared_bytes = image_segment(image, PT_TLS).p_memsz;
    if (module->static_shared_bytes > STATIC_SHARED_BYTES)
        return CUDA_ERROR_INVALID_IMAGE;
    long built_for = module->info->capability, capability = setting("CAPABILITY", 90);
    return built_for / 10 == capability / 10 && built_for <= capability
               ? CUDA_SUCCESS
               : CUDA_ERROR_NO_BINARY_FOR_GPU;
}

static CUresult list_functions(CUmodule module)
{
    size_t count = 0;
    while (module->info->entries[count].name)
        count++;
    if (!(module->functions = calloc(count + 1, sizeof *module->functions)))
        return CUDA_ERROR_OUT_OF_MEMORY;
    for (size_t i = 0; i < count; i++)
        module->functions[i] = (struct CUfunc_st){
            module, &module->info->entries[i], STATIC_SHARED_BYTES - module->static_shared_bytes};
    return CUDA_SUCCESS;
}

static void close_library(CUmodule module)
{
    memory_remove_variables(module->image);
    if (module->library)
        dlclose(module->library);
    close(module->file);
    module->library = NULL;
}

CUresult cuModuleLoadData(CUmodule *module, const void *image)
{
    REQUIRE(context_enter(__func__, 0));
    if (memcmp(image, ELFMAG, SELFMAG) != 0)
        return CUDA_ERROR_INVALID_IMAGE;
    if (((const Elf64_Ehdr *)image)->e_machine == EM_CUDA)
        return CUDA_ERROR_NO_BINARY_FOR_GPU;
    CUmodule loaded = malloc(sizeof *loaded);
    if (!loaded)
        return CUDA_ERROR_OUT_OF_MEMORY;
    *loaded = (struct CUmod_st){.context = context_current(), .earlier = newest};
    newest = loaded;
    CUresult result = open_library(loaded, image);
    result = result == CUDA_SUCCESS ? list_functions(loaded) : result;
    if (result == CUDA_SUCCESS)
        *module = loaded;
    else
        close_library(loaded);
    return result;
}

static CUresult module_enter(const char *function, CUmodule module)
{
    REQUIRE(context_enter(function, 0));
    return module && module->library ? CUDA_SUCCESS : CUDA_ERROR_INVALID_HANDLE;
}

CUresult cuModuleUnload(CUmodule hmod)
{
    REQUIRE(module_enter(__func__, hmod));
    close_library(hmod);
    return CUDA_SUCCESS;
}

CUresult cuModuleGetFunction(CUfunction *hfunc, CUmodule hmod, const char *name)
{
    REQUIRE(module_enter(__func__, hmod));
    for (CUfunction function = hmod->functions; function->entry; function++) {
        if (strcmp(function->entry->name, name) == 0) {
            *hfunc = function;
            return CUDA_SUCCESS;
        }
    }
    return CUDA_ERROR_NOT_FOUND;
}

CUresult cuModuleGetGlobal(CUdeviceptr *dptr, size_t *bytes, CUmodule hmod, const char *name)
{
    REQUIRE(module_enter(__func__, hmod));
    void *address = dlsym(hmod->library, name);
    const Elf64_Sym *symbol = NULL;
    if (!range_holds(hmod->image, address, 1) ||
        !dladdr1(address, &(Dl_info){0}, (void **)&symbol, RTLD_DL_SYMENT) || !symbol ||
        ELF64_ST_TYPE(symbol->st_info) != STT_OBJECT)
        return CUDA_ERROR_NOT_FOUND;
    if (!memory_add_variable((struct range){address, symbol->st_size}))
        return CUDA_ERROR_OUT_OF_MEMORY;
    if (dptr)
        *dptr = (uintptr_t)address;
    if (bytes)
        *bytes = symbol->st_size;
    return CUDA_SUCCESS;
}
