/* Lets fibers that ask the same thing at once share one answer. */
#pragma once

#include "layout/base.h"

/* The function that answers it, and up to three numbers. */
struct question {
	int (*find_answer)(const uint64_t *numbers, void *answer);
	uint64_t numbers[3];
};

/* Returns what find_answer() does, and gives its answer. That is as fresh as the caller's own would
 * be: whoever arrives while a question is being answered shares the next answer. Waits. */
MUST_CHECK int share_answer(struct question question, void *answer, size_t answer_bytes);
