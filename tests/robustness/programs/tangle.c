// Few blocks, each of which points at all the others: a snapshot takes far more memory than their number
// suggests.
#include "leaktrace.h"

#include <stdio.h>
#include <stdlib.h>

enum { BLOCKS = 3000 };

int main(void)
{
    static void **blocks[BLOCKS];
    for (int i = 0; i < BLOCKS; i++)
        blocks[i] = malloc(sizeof blocks);
    for (int i = 0; i < BLOCKS; i++)
        for (int k = 0; k < BLOCKS; k++)
            blocks[i][k] = blocks[k];
    leaktrace_snapshot("tangled");
    puts("ok");
    return 0;
}
