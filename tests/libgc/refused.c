/* Makes a call that genc's libgc cannot honour. */
#include <gc.h>

int main(void)
{
    GC_set_pages_executable(1);
    return 0;
}
