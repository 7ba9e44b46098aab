/* Short names for the compiler's attributes and hints. */
#pragma once

#define GENC_EXPORT __attribute__((visibility("default")))
#define GENC_INLINE static inline __attribute__((always_inline))
#define GENC_NOINLINE __attribute__((noinline))
#define GENC_COLD __attribute__((cold, noinline))
#define GENC_LIKELY(condition) __builtin_expect(!!(condition), 1)
#define GENC_UNLIKELY(condition) __builtin_expect(!!(condition), 0)

/* Declares a variable that other files of the library reach without the GOT. */
#define GENC_SHARED extern __attribute__((visibility("hidden")))

/* Dynamic TLS allocates on first use, so only the static model may be used. */
#define GENC_THREAD_LOCAL __thread __attribute__((tls_model("initial-exec")))

/* Keeps memory accesses in program order, as seen by whoever stops this thread. */
#define GENC_ORDER() __asm__ volatile("" ::: "memory")

#define GENC_LOAD(place) __atomic_load_n(&(place), __ATOMIC_RELAXED)
#define GENC_STORE(place, value) __atomic_store_n(&(place), value, __ATOMIC_RELAXED)
#define GENC_ADD(place, value) __atomic_add_fetch(&(place), value, __ATOMIC_RELAXED)

#define GENC_COUNT(array) (sizeof(array) / sizeof((array)[0]))

/* These evaluate each argument once, so they are not constant expressions. */
#define GENC_MIN(a, b) GENC_PICK(a, <, b, __COUNTER__)
#define GENC_MAX(a, b) GENC_PICK(a, >, b, __COUNTER__)
#define GENC_CLAMP(value, least, most) GENC_MIN(GENC_MAX(value, least), most)

/* The number keeps the variables of nested uses apart. */
#define GENC_PICK(a, beats, b, number) GENC_PICK_NUMBERED(a, beats, b, number)
#define GENC_PICK_NUMBERED(a, beats, b, number)                                                    \
    ({                                                                                             \
        __typeof__(1 ? (a) : (b)) first_##number = (a), second_##number = (b);                     \
        first_##number beats second_##number ? first_##number : second_##number;                   \
    })
