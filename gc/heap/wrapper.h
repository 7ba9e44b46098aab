/* Recognises the functions through which a program reaches malloc: strdup, operator new, its own
 * xmalloc. It reads code, and unwind tables where that is unclear, so it needs no symbols. A
 * wrapper has a frame of fixed size and little left to do, and does not itself choose the size of
 * the block. Taking another function for one only splits a site. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum { WRAPPER_MAX_WORDS = 40 };

/* `pc` is a return address on this thread's stack, `stack` is just above it, and `bytes` are being
 * allocated. Returns how far above that the wrapper's own return address ends, or 0 if `pc` is in
 * no wrapper. Takes no lock. */
size_t wrapper_frame_words(uintptr_t pc, const uintptr_t *stack, size_t bytes);
