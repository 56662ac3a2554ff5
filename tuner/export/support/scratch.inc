
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>

void *aligned_alloc(size_t, size_t); /* A kernel's -std=c99 would hide it. */

/* The scratch memory of one calling thread, which hands the slot on when it ends. Slots are only
 * ever added to the list, so there is no lock that a fork could leave held. */
struct hone0_slot {
    struct hone0_slot *next;
    void *block;
    long bytes;
    int is_taken;
};

static struct hone0_slot *hone0_slots;
static pthread_key_t hone0_key;
static int hone0_has_key, hone0_is_exiting;

static void hone0_release_slot(void *slot_of_thread)
{
    struct hone0_slot *slot = slot_of_thread;
    void *block = __atomic_exchange_n(&slot->block, 0, __ATOMIC_ACQ_REL);
    __atomic_store_n(&slot->is_taken, 0, __ATOMIC_RELEASE);
    free(block);
}

static void hone0_note_exit(void)
{
    hone0_is_exiting = 1;
}

static void hone0_make_key(void)
{
    int is_made = !atexit(hone0_note_exit) && !pthread_key_create(&hone0_key, hone0_release_slot);
    __atomic_store_n(&hone0_has_key, is_made, __ATOMIC_RELEASE);
}

/* When the process exits, other threads may still be in a call, and so their memory must stay. exit
 * runs the handlers of atexit before this, whereas dlclose runs them after it. */
__attribute__((destructor)) static void hone0_unload(void)
{
    if (hone0_is_exiting || !hone0_has_key)
        return;
    hone0_has_key = 0;
    pthread_key_delete(hone0_key);
    for (struct hone0_slot *slot; (slot = hone0_slots); free(slot)) {
        hone0_slots = slot->next;
        hone0_release_slot(slot);
    }
}

static struct hone0_slot *hone0_take_slot(void)
{
    struct hone0_slot *slot = __atomic_load_n(&hone0_slots, __ATOMIC_ACQUIRE);
    while (slot && __atomic_exchange_n(&slot->is_taken, 1, __ATOMIC_ACQUIRE))
        slot = slot->next;
    if (!slot && (slot = calloc(1, sizeof *slot))) {
        slot->is_taken = 1;
        while (!__atomic_compare_exchange_n(&hone0_slots, &slot->next, slot, 0, __ATOMIC_ACQ_REL,
                                            __ATOMIC_ACQUIRE))
            continue;
    }
    if (slot && pthread_setspecific(hone0_key, slot)) {
        hone0_release_slot(slot);
        return 0;
    }
    return slot;
}

__attribute__((noinline)) static void *hone0_grow_scratch(long bytes)
{
    enum { HONE0_PAGE = 4096, HONE0_HUGE_PAGE = 2 << 20 };
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, hone0_make_key);
    struct hone0_slot *slot = hone0_has_key ? pthread_getspecific(hone0_key) : 0;
    if (!slot && !(hone0_has_key && (slot = hone0_take_slot())))
        return 0;
    size_t unit = bytes > HONE0_HUGE_PAGE / 8 ? HONE0_HUGE_PAGE : HONE0_PAGE;
    size_t size = ((size_t)bytes + !bytes + unit - 1) / unit * unit;
    free(slot->block);
    slot->block = aligned_alloc(unit, size);
    slot->bytes = (long)size;
#ifdef MADV_HUGEPAGE
    if (slot->block && unit == HONE0_HUGE_PAGE)
        madvise(slot->block, size, MADV_HUGEPAGE);
#endif
    return slot->block;
}

/* The calling thread's own, until it ends or the file is unloaded. NULL if there is no memory. */
static inline void *hone0_scratch(long bytes)
{
    int has_key = __atomic_load_n(&hone0_has_key, __ATOMIC_ACQUIRE);
    struct hone0_slot *slot = has_key ? pthread_getspecific(hone0_key) : 0;
    return slot && slot->block && slot->bytes >= bytes ? slot->block : hone0_grow_scratch(bytes);
}
