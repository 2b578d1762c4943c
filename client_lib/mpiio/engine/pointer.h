/* The individual and the shared file pointer. Both count bytes of the view's stream. The shared one
 * is a counter on the file's daemon. */
#pragma once

#include "engine/file.h"

/* Each of these moves a pointer past some bytes, and says where they start. */
int pointer_take_own(struct file *file, uint64_t bytes, uint64_t *start);
int pointer_take_shared(struct file *file, uint64_t bytes, uint64_t *start);
int pointer_take_ordered(struct file *file, uint64_t bytes, uint64_t *start); /* collective */

/* Gives back what a short transfer did not use, unless the pointer has moved on since. */
void pointer_return_own(struct file *file, uint64_t start, uint64_t taken, uint64_t used);

int pointer_set_shared(struct file *file, uint64_t stream_offset);

/* Puts the shared pointer at 0. Each rank calls it straight after an agreement. */
void pointer_reset_shared(struct file *file);
