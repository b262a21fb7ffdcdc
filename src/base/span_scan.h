/* What building the span index and walking it have in common. Private to span*.c. */
#ifndef STATEFIX_BASE_SPAN_SCAN_H
#define STATEFIX_BASE_SPAN_SCAN_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define ALWAYS_INLINE inline __attribute__((always_inline))
#define EVERY_BYTE(byte) ((uint64_t)0x0101010101010101U * (byte))

/* The `keys` of an object in which some key has an escape, and so may be any. */
#define ANY_KEY UINT64_MAX

/* Set in `keys` if two had the same bit. Without it, the first match is also the last. */
#define KEYS_MAY_REPEAT ((uint64_t)1 << 63)

static inline uint64_t span_key_bit(const char *key, size_t size)
{
    uint32_t mix = size ? (uint32_t)size | (uint32_t)(unsigned char)key[0] << 8 |
                              (uint32_t)(unsigned char)key[size - 1] << 16
                        : 0;

    return (uint64_t)1 << ((uint64_t)(mix * 0x9e3779b1U) * 63 >> 32);
}

/* The first byte in memory is the lowest. */
static inline uint64_t load_word(const char *at)
{
    uint64_t word;

    memcpy(&word, at, sizeof word);
    return __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ ? word : __builtin_bswap64(word);
}

/* It may stop short within eight bytes of `limit`. */
static inline const char *skip_indent(const char *at, const char *limit)
{
    for (; limit - at >= 8; at += 8) {
        uint64_t others = load_word(at) ^ EVERY_BYTE(' ');

        if (others)
            return at + __builtin_ctzll(others) / 8;
    }
    return at;
}

#endif
