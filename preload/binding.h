/* Some look-ups find libc's own malloc although genc has replaced it: those of a plug-in loaded
 * with RTLD_DEEPBIND, and dlsym on libc's handle. Blocks would then pass between two allocators. */
#pragma once

/* Points libc's dynamic symbols for the malloc family at genc's. From the constructor. */
void binding_redirect_libc(void);
