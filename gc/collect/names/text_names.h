/* Names that are text: hex in either case and either byte order, and decimal, with characters of
 * one, two or four bytes. */
#pragma once

#include "gc/collect/names/name.h"

/* The character at `at` may be an address's leading digit. */
void text_names_decode(struct name_search *search, const struct view *view, uintptr_t at);
