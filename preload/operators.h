/* C++'s operator new and delete. The runtime's own only call malloc and free, so calls that would
 * reach them are pointed at genc's, and the two kinds may be mixed.
 *
 * They are not exported. Exported ones would also come before a replacement in a library, or in a
 * plug-in that a C program loads later. */
#pragma once

/* At start-up. Does nothing in a program that replaces any operator, or malloc. */
void operators_redirect(void);
