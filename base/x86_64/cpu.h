/* The x86-64 side of base/cpu.h. */
#pragma once

#include <emmintrin.h>
#include <linux/audit.h>
#include <stdint.h>
#include <sys/platform/x86.h>

#define CPU_AUDIT_ARCH AUDIT_ARCH_X86_64

/* For a second copy of a function whose loops gain from wider vectors, if the CPU has them. */
#define CPU_WIDE_TARGET __attribute__((target("avx2")))
#define CPU_HAS_WIDE_VECTORS() CPU_FEATURE_ACTIVE(AVX2)

static inline long cpu_syscall(long number, long a, long b, long c, long d, long e, long f)
{
    register long r10 __asm__("r10") = d;
    register long r8 __asm__("r8") = e;
    register long r9 __asm__("r9") = f;
    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
                     : "rcx", "r11", "memory");
    return number;
}

/* Returns `result`, and leaves no copy of it in a register that a call need not preserve. */
static inline void *cpu_return_only(void *result)
{
    __asm__ volatile(".irp r,ecx,edx,esi,edi,r8d,r9d,r10d,r11d\n xor %%\\r, %%\\r\n .endr"
                     : "+a"(result)
                     :
                     : "rcx", "rdx", "rsi", "rdi", "r8", "r9", "r10", "r11", "cc", "memory");
    return result;
}

static inline __attribute__((always_inline)) uintptr_t cpu_stack_pointer(void)
{
    uintptr_t pointer;
    __asm__ volatile("mov %%rsp, %0" : "=r"(pointer));
    return pointer;
}

/* Starts taking a cache line from other cores. Never faults. */
static inline void cpu_prefetch_for_write(uintptr_t address)
{
    __asm__ volatile("prefetchw (%0)" : : "r"(address));
}

/* Faults if the stack ends within this distance. */
static inline __attribute__((always_inline)) void cpu_touch_stack(uintptr_t bytes)
{
    __asm__ volatile("cmpb $0, (%%rsp,%0)" : : "r"(-bytes) : "cc");
}

/* Returns the low half of the product. With a 128-bit type, gcc moves both through memory. */
static inline uint64_t cpu_multiply(uint64_t a, uint64_t b, uint64_t *high)
{
    __asm__("mulq %2" : "+a"(a), "=d"(*high) : "r"(b) : "cc");
    return a;
}

static inline void cpu_relax(void)
{
    __builtin_ia32_pause();
}

/* A cheap clock with no set unit, for putting events in order. */
static inline uint64_t cpu_ticks(void)
{
    return __builtin_ia32_rdtsc();
}

/* Bit i of the result is set when (words[i] & mask) == value, for 16 words. */
static inline uint32_t cpu_match_words(const uint32_t *words, uint32_t mask, uint32_t value)
{
    __m128i same[4];
#pragma GCC unroll 4
    for (int i = 0; i < 4; i++) {
        __m128i some = _mm_loadu_si128((const __m128i *)words + i);
        same[i] = _mm_cmpeq_epi32(_mm_and_si128(some, _mm_set1_epi32((int)mask)),
                                  _mm_set1_epi32((int)value));
    }
    return (uint32_t)_mm_movemask_epi8(
        _mm_packs_epi16(_mm_packs_epi32(same[0], same[1]), _mm_packs_epi32(same[2], same[3])));
}

/* glibc XORs the pointers in a jmp_buf with a secret and rotates them. All then have the same bits
 * under CPU_MANGLED_MASK, which this returns. */
#define CPU_MANGLED_MASK 0x1ffffU
static inline uint64_t cpu_mangled_bits(void)
{
    uint64_t secret;
    __asm__("mov %%fs:0x30, %0" : "=r"(secret));
    return secret >> 47;
}
