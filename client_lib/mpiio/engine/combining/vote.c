/* Puts each rank's wishes into the figures of an agreement, and reads the outcome from them. */
#include "engine/combining/vote.h"

/* A vote costs a small call about as much as its requests. So after a few calls in a row that went
 * straight to the daemons, only some are put to it. */
#define PATIENT_CALLS 4
#define CALLS_PER_RETRY 8

/* Reduced by maximum. A number's complement gives its minimum. */
enum figure {
	MAY_PAY = 0, /* and the direction */
	REFUSES = 2,
	HINTS,
	HINTS_COMPLEMENT,
	TARGETS,
	RANK_END,
	RANK_FROM_END,
	FILE_END,
	FILE_START_FROM_END,
	FIGURE_COUNT,
};

_Static_assert(FIGURE_COUNT == AGREE_FIGURES, "an agreement carries just these");

static void put_prospects(const struct file *file, const struct hints *hints,
			  const struct view *view, int64_t *figures)
{
	for (enum direction direction = READ; direction <= WRITE; direction++) {
		struct plan plan = plan_make(hints, direction, file->rank, file->ranks);

		figures[MAY_PAY + direction] = plan_may_pay(&plan, view);
	}
}

int vote_settle(struct file *file, enum step step, int error, const struct hints *hints,
		const struct view *view)
{
	int64_t figures[FIGURE_COUNT] = {0};

	if (!error)
		put_prospects(file, hints, view, figures);
	error = agree_with_figures(file, step, error, 0, figures);
	for (enum direction direction = READ; direction <= WRITE && !error; direction++)
		file->prospects[direction] = (struct prospect){figures[MAY_PAY + direction]};
	return error;
}

bool vote_is_due(struct file *file, enum direction direction)
{
	struct prospect *prospect = &file->prospects[direction];

	/* In atomic mode each rank's call needs a lock of its own. */
	if (file->ranks == 1 || !prospect->may_pay || engine_get_atomicity(file))
		return false;

	uint64_t calls = prospect->straight_calls++;

	return calls < PATIENT_CALLS || calls % CALLS_PER_RETRY == 0;
}

static void put_part(const struct file *file, const struct plan *plan, const struct part *part,
		     int64_t *figures)
{
	struct weft_region bounds = part_bounds(part);

	figures[TARGETS] = plan_count_targets(plan, part->regions, part->region_count);
	figures[RANK_END] = file->rank + 1;
	figures[RANK_FROM_END] = file->ranks - file->rank;
	figures[FILE_END] = bounds.offset + bounds.bytes;
	figures[FILE_START_FROM_END] = INT64_MAX - bounds.offset;
}

static struct outline outline_of(const struct file *file, const int64_t *figures)
{
	return (struct outline){
		.ranks = MAX(figures[RANK_END] + figures[RANK_FROM_END] - file->ranks, 0),
		.targets = figures[TARGETS],
		.start = INT64_MAX - figures[FILE_START_FROM_END],
		.end = figures[FILE_END],
	};
}

static bool count_votes(struct file *file, const struct plan *plan, enum direction direction,
			const int64_t *figures)
{
	struct outline outline = outline_of(file, figures);
	bool alike = figures[HINTS] == ~figures[HINTS_COMPLEMENT];
	bool combines = alike && figures[MAY_PAY + direction] && !figures[REFUSES] &&
			plan_pays(plan, &outline);

	file->prospects[READ].may_pay = figures[MAY_PAY + READ];
	file->prospects[WRITE].may_pay = figures[MAY_PAY + WRITE];
	if (combines || (alike && plan->setting == ENABLE))
		file->prospects[direction].straight_calls = 0;
	return combines;
}

int vote_cast(struct file *file, const struct hints *hints, enum direction direction,
	      const struct part *part, bool *combines)
{
	struct plan plan = plan_make(hints, direction, file->rank, file->ranks);
	/* A slot is below 2^29 bytes. */
	int64_t settings = (int64_t)plan.groups << 32 | plan.slot_bytes << 2 | plan.setting;
	int64_t figures[FIGURE_COUNT] = {
		[REFUSES] = !part, [HINTS] = settings, [HINTS_COMPLEMENT] = ~settings};

	pthread_mutex_lock(&file->mutex);
	put_prospects(file, hints, &file->view, figures);
	pthread_mutex_unlock(&file->mutex);
	if (part && part->region_count > 0)
		put_part(file, &plan, part, figures);

	int error = agree_with_figures(file, STEP_VOTE, MPI_SUCCESS, direction, figures);

	*combines = !error && count_votes(file, &plan, direction, figures);
	return error;
}
