/* A library that sample.c is linked with, and that the private loader never loads. */
int in_dependency(void)
{
    return 1;
}
