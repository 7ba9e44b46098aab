/* The userfaultfd comes from its device, among many descriptors. */
#include "userfault.h"

enum { MANY = 200 };

static int open_by_device(void)
{
    return ioctl(open("/dev/userfaultfd", O_RDWR), _IO(UFFDIO, 0), O_NONBLOCK);
}

int main(void)
{
    for (int i = 0; i < MANY; i++)
        EXPECT(dup(STDERR_FILENO) >= 0);
    return leak_beside_userfault(open_by_device);
}
