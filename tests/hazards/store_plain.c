/* A long-lived table receives the only pointers to fresh blocks by plain stores. */
#include "hazard.h"

int main(void)
{
    table_churn(table_new(), store_plainly);
    return verdict();
}
