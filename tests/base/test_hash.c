#include "base/hash.h"
#include "base/map.h"
#include "tests/support/check.h"

static void similar_bytes_with_similar_seeds_do_not_collide(void **state) {
    (void)state;
    gs_map hashes = {};
    size_t hash_count = 0;
    for (uint64_t seed = 0; seed < 16; seed++) {
        for (size_t size = 1; size <= 20; size++) {
            for (size_t mutation_index = 0; mutation_index < 3 * size; mutation_index++, hash_count++) {
                uint8_t bytes[] = "STATUS\nOPEN\nPIN 4711";
                bytes[mutation_index / 3] ^= (uint8_t)(1 + mutation_index % 3);
                gs_map_put(&hashes, gs_hash_bytes(seed, bytes, size), 0);
            }
        }
    }
    assert_int_equal(hashes.count, hash_count);
    gs_map_free(&hashes);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(similar_bytes_with_similar_seeds_do_not_collide)};
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
