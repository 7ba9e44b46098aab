/* C++ names that fit on a line. */
#pragma once

/* A demangled name without its return type, inline namespaces and long lists of arguments:
 * std::vector<...>::push_back(int&&). For the caller to free. NULL gives NULL. */
char *shorten_name(const char *name);
