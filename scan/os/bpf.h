/* An interpreter for the classic BPF that seccomp accepts. */
#pragma once

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <stdint.h>

/* The program's verdict on `call`. A malformed program gives 0, which is a verdict to kill. */
uint32_t bpf_run(const struct sock_filter *code, size_t count, const struct seccomp_data *call);
