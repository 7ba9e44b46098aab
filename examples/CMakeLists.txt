# Not linked with genc: it is there to be preloaded.
add_executable(leaky leaky.c)
