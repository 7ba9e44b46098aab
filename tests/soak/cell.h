/* The shadow model. A cell holds one block, in one of the ways that keep a block alive, and knows
 * its id. While it does, the block must stay intact, its weak reference must yield it, and neither
 * its finalizer nor its phantom reference may fire. Any thread may take any cell. */
#pragma once

void cells_init(void);

/* Checks a random cell and changes it at random, unless another thread has it. */
void cells_step(void);

/* In the child of a fork. A cell that another thread had taken stays taken and promises nothing:
 * that thread's registers, which may have been its block's only holder, are gone. */
void cells_after_fork(void);

/* Takes what is on the queue, after waiting up to `timeout_ms` for the first. */
void cells_read_queue(int timeout_ms);

/* With no other thread stepping. Empties every cell and checks that the blocks then die. */
void cells_finish(void);
