#include "scan/modules/relocation.h"

#include "base/compiler.h"

#include <elf.h>

enum { STUB_BYTES = 16 };
_Static_assert(RELOCATION_STUBS == 255, "the assembly below has one more");

static __attribute__((used)) void (*stub_handler)(size_t number);

__asm__(".pushsection .text\n"
        ".irp name, relocation_read_descriptor, relocation_stubs\n"
        ".globl \\name\n"
        ".hidden \\name\n"
        ".type \\name, @function\n"
        ".endr\n"
        "relocation_read_descriptor:\n"
        "    endbr64\n"
        "    mov 8(%rax), %rax\n"
        "    ret\n"
        ".balign 16\n"
        "relocation_stubs:\n"
        ".set .Lnumber, 0\n"
        ".rept 256\n"
        "    endbr64\n"
        "    mov $.Lnumber, %edi\n"
        "    jmp *stub_handler(%rip)\n"
        "    .balign 16\n"
        "    .set .Lnumber, .Lnumber + 1\n"
        ".endr\n"
        ".popsection");

void relocation_stubs(void);

uintptr_t relocation_stub(size_t number, void (*handler)(size_t number))
{
    stub_handler = handler;
    return (uintptr_t)relocation_stubs + GENC_MIN(number, RELOCATION_STUBS) * STUB_BYTES;
}

enum relocation relocation_kind(uint64_t type)
{
    static const unsigned char kinds[] = {
        [R_X86_64_NONE] = RELOCATION_NONE,
        [R_X86_64_RELATIVE] = RELOCATION_RELATIVE,
        [R_X86_64_IRELATIVE] = RELOCATION_INDIRECT,
        [R_X86_64_64] = RELOCATION_ADDRESS,
        [R_X86_64_GLOB_DAT] = RELOCATION_SLOT,
        [R_X86_64_JUMP_SLOT] = RELOCATION_SLOT,
        [R_X86_64_DTPMOD64] = RELOCATION_TLS_MODULE,
        [R_X86_64_DTPOFF64] = RELOCATION_TLS_OFFSET,
        [R_X86_64_TPOFF64] = RELOCATION_TLS_FROM_THREAD,
        [R_X86_64_TLSDESC] = RELOCATION_TLS_DESCRIPTOR,
    };
    return type < GENC_COUNT(kinds) ? kinds[type] : RELOCATION_UNKNOWN;
}
