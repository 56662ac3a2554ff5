#include "tuner/base/memory_cache.h"

#include "tests/unit/unit.h"

enum { ITEM_BYTES = 1000, ROOM = 8 };

struct number {
    struct cache_item item;
    uint64_t value;
    bool is_outdated, is_freed;
};

static bool matches(const struct cache_item *item, const void *value)
{
    return ((const struct number *)item)->value == *(const uint64_t *)value;
}

static bool is_current(const struct cache_item *item, const void *value)
{
    (void)value;
    return !((const struct number *)item)->is_outdated;
}

static void mark_freed(struct cache_item *item)
{
    ((struct number *)item)->is_freed = true;
}

static struct memory_cache *fill(struct number *numbers, size_t count)
{
    static const struct cache_item_type type = {matches, is_current, mark_freed};
    struct memory_cache *cache =
        memory_cache_create(&type, (size_t)ROOM * ITEM_BYTES, &(struct error){0});
    for (uint64_t i = 0; i < count; i++) {
        numbers[i] = (struct number){.value = i};
        memory_cache_add(cache, i / 2, &numbers[i].item, ITEM_BYTES);
        memory_cache_release(cache, &numbers[i].item);
    }
    return cache;
}

static struct cache_item *find(struct memory_cache *cache, uint64_t value)
{
    return memory_cache_find(cache, value / 2, &value);
}

TEST(test_an_outdated_item_is_forgotten_but_lives_while_it_is_held)
{
    struct number numbers[4];
    struct memory_cache *cache = fill(numbers, 4);
    struct cache_item *held = find(cache, 0);
    assert_ptr_equal(held, &numbers[0].item);
    numbers[0].is_outdated = numbers[3].is_outdated = true;
    assert_null(find(cache, 0));
    assert_false(numbers[0].is_freed);
    memory_cache_release(cache, held);
    assert_true(numbers[0].is_freed);

    assert_int_equal(memory_cache_sweep(cache, NULL), 2);
    assert_true(numbers[3].is_freed && !numbers[2].is_freed);
    memory_cache_free(cache);
    assert_true(numbers[1].is_freed && numbers[2].is_freed);
}

TEST(test_a_full_cache_makes_room_for_the_newest)
{
    struct number numbers[100];
    struct memory_cache *cache = fill(numbers, 100);
    size_t kept = 0;
    for (size_t i = 0; i < 100; i++)
        kept += !numbers[i].is_freed;
    assert_in_range(kept, ROOM / 2, ROOM);
    assert_false(numbers[99].is_freed);
    memory_cache_free(cache);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_an_outdated_item_is_forgotten_but_lives_while_it_is_held),
        cmocka_unit_test(test_a_full_cache_makes_room_for_the_newest),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
