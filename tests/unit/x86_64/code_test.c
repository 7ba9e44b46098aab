/* Frames that are measured by following code agree with the unwind tables, at every call in libc.
 */
#include "scan/modules/code.h"
#include "scan/modules/frame.h"
#include "scan/modules/symbol.h"
#include "scan/modules/x86_64/instruction.h"
#include "tests/unit/unit.h"

struct agreement {
    size_t short_count, found_count, wrong_count;
};

static void compare_calls(const void *table, struct range function, struct agreement *agreement)
{
    struct instruction each = {.next = (const uint8_t *)function.start};
    while (instruction_decode(each.next, &each) && (uintptr_t)each.next < function.end) {
        if (each.flow != FLOW_CALL)
            continue;
        struct frame_rule rule = frame_rule_find(table, (uintptr_t)each.next, &function);
        int words = code_frame_words((uintptr_t)each.next);
        if (rule.kind != FRAME_FROM_SP)
            continue;
        agreement->wrong_count += words > 0 && words != rule.offset_words;
        if (range_bytes(function) <= CODE_SHORT_BYTES) {
            agreement->short_count++;
            agreement->found_count += words != 0;
        }
    }
}

/* Some calls never return, and what follows them is anything. */
START_TEST(code_and_tables_agree)
{
    struct dl_find_object libc = symbol_libc();
    struct agreement agreement = {0};
    for (uintptr_t at = (uintptr_t)libc.dlfo_map_start; at < (uintptr_t)libc.dlfo_map_end;) {
        struct range function;
        frame_rule_find(libc.dlfo_eh_frame, at, &function);
        if (function.end)
            compare_calls(libc.dlfo_eh_frame, function, &agreement);
        at = GENC_MAX(at, function.end) + 16;
    }
    ck_assert_uint_gt(agreement.found_count, agreement.short_count * 3 / 4);
    ck_assert_uint_le(agreement.wrong_count, agreement.found_count / 200);
}
END_TEST

START_TEST(a_constant_counts_only_on_the_way_into_the_call)
{
    static const _Alignas(32) uint8_t code[] = {
        0xbf, 7, 0, 0, 0, 0xe8, 0, 0, 0, 0, /* mov $7, %edi; a call that never returns */
        0xbf, 9, 0, 0, 0, 0x53,             /* mov $9, %edi; push %rbx */
        0xe8, 0, 0, 0, 0};
    ck_assert(code_loads_constant((uintptr_t)code + sizeof code, 9));
    ck_assert(!code_loads_constant((uintptr_t)code + sizeof code, 7));
}
END_TEST

/* With the table that linkers give a PLT. */
__asm__(".text; .balign 16; stub: .cfi_startproc\n"
        ".cfi_escape 0x0f, 11, 0x77, 8, 0x80, 0, 0x3f, 0x1a, 0x3b, 0x2a, 0x33, 0x24, 0x22\n"
        ".fill 16, 1, 0x90; .cfi_endproc");
GENC_SHARED const char stub[];

START_TEST(a_stub_that_a_signal_interrupted_has_a_rule)
{
    struct dl_find_object module;
    ck_assert_int_eq(_dl_find_object((void *)stub, &module), 0);
    for (uintptr_t place = 0; place < 16; place++) {
        struct frame_rule rule =
            frame_rule_find(module.dlfo_eh_frame, (uintptr_t)stub + place + 1, &(struct range){0});
        ck_assert(rule.kind == FRAME_FROM_SP && rule.offset_words == (place < 11 ? 1 : 2));
    }
}
END_TEST

void unit_add_tests(TCase *tests)
{
    tcase_add_test(tests, a_stub_that_a_signal_interrupted_has_a_rule);
    tcase_add_test(tests, code_and_tables_agree);
    tcase_add_test(tests, a_constant_counts_only_on_the_way_into_the_call);
}
