/* One fiber at a time answers a question, for itself and for those that were waiting when it began.
 */
#include "server/loop/sharing.h"

#include "server/loop/fiber.h"
#include "server/runtime/this_daemon.h"

struct asker {
	struct fiber *fiber;
	void *answer;
	int result;
	bool answered;
	struct asker *prev, *next;
};

struct open_question {
	struct question question;
	struct asker *waiting;
	struct hash_link hashed;
};

static struct hash questions;

/* The first asker is this fiber. */
static void answer_those_waiting(struct open_question *open, size_t answer_bytes)
{
	struct asker *first = open->waiting;

	open->waiting = NULL;
	first->result = open->question.find_answer(open->question.numbers, first->answer);
	for (struct asker *asker = first->next; asker; asker = asker->next) {
		memcpy(asker->answer, first->answer, answer_bytes);
		asker->result = first->result;
		asker->answered = true;
		fiber_wake(asker->fiber);
	}
	if (open->waiting) {
		fiber_wake(open->waiting->fiber);
	} else {
		hash_remove(&questions, &open->hashed);
		free(open);
	}
}

int share_answer(struct question question, void *answer, size_t answer_bytes)
{
	struct asker asker = {fiber_current(), answer};
	struct open_question *open = hash_find(&questions, &question, sizeof(question));

	bool is_first = !open;

	if (is_first) {
		open = allocate(sizeof(*open));
		open->question = question;
		HASH_ADD(&questions, open, question);
	}
	DL_APPEND(open->waiting, &asker);
	if (!is_first)
		fiber_suspend();
	if (!asker.answered)
		answer_those_waiting(open, answer_bytes);
	return asker.result;
}
