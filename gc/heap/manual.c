#include "gc/heap/manual.h"

unsigned manual_site_count;
