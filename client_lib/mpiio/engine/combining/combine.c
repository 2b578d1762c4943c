/* One rank's steps: offer a part, vote, and have the part moved. */
#include "engine/combining/combine.h"

#include "engine/combining/exchange.h"
#include "engine/combining/vote.h"

/* A path that a hint chose stands, unless combining is demanded too. The POSIX path always does,
 * since its writers count on each other's locks. */
static bool may_leave_path(const struct plan *plan, enum path path)
{
	return plan->setting == ENABLE ? path != PATH_POSIX
				       : plan->setting == AUTOMATIC && path == PATH_DATATYPE;
}

static bool is_within_limits(const struct plan *plan, const struct part *part)
{
	uint64_t targets = plan_count_targets(plan, part->regions, part->region_count);

	return part_size(part, true) <= plan->slot_bytes &&
	       part->bytes <= plan_bytes_max(plan, targets) &&
	       part->region_count <= plan_regions_max(plan, targets);
}

/* Whatever can fail on one rank alone is done here, before the vote. The rank then offers nothing,
 * and meets the error again on its own path. */
static struct part *offer(const struct transfer *transfer, const struct plan *plan)
{
	if (!may_leave_path(plan, transfer->path) ||
	    transfer->span.bytes > MIN(plan_bytes_max(plan, plan->targets), plan->slot_bytes))
		return NULL;

	struct part *part = part_new(transfer, plan_regions_max(plan, plan->targets));
	struct transfer trial = *transfer;

	if (part && is_within_limits(plan, part) && exchange_reserve(transfer->file, plan) &&
	    (transfer->direction == READ || !transfer_copy(&trial, part_data(part), part->bytes)))
		return part;
	free(part);
	return NULL;
}

static int run(struct transfer *transfer, const struct plan *plan, struct part *part)
{
	uint64_t requests_before = weft_requests_sent();
	int error = exchange_run(transfer->file, plan, transfer->direction, part);

	transfer->path = PATH_COMBINED;
	if (!error && transfer->direction == READ) {
		error = transfer_copy(transfer, part_data(part), part->bytes);
	} else if (!error) {
		transfer->file_bytes = transfer->span.bytes;
		transfer->memory_bytes = transfer->data_bytes;
	}
	transfer_trace(transfer, weft_requests_sent() - requests_before, error);
	return error;
}

int combine_try(struct transfer *transfer, int error, struct saved_error *outcome)
{
	struct file *file = transfer->file;
	struct hints hints = engine_get_hints(file);
	struct plan plan = plan_make(&hints, transfer->direction, file->rank, file->ranks);
	struct part *part = error ? NULL : offer(transfer, &plan);
	bool combines;
	int vote_error = vote_cast(file, &hints, transfer->direction, part, &combines);

	if (part && combines)
		error_save(run(transfer, &plan, part), outcome);
	free(part);
	return vote_error ? vote_error : error;
}
