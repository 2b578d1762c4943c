/* Combines policies, and turns them into layouts. */
#include "server/metadata/policy.h"

#include "server/runtime/this_daemon.h"

void policy_override(struct layout_policy *policy, struct layout_policy wish)
{
	if (wish.strip_bytes)
		policy->strip_bytes = wish.strip_bytes;
	if (wish.object_count)
		policy->object_count = MIN(wish.object_count, TARGETS_MAX);
	policy->local |= wish.local;
}

struct striping policy_striping(struct layout_policy policy, uint32_t first_target)
{
	return (struct striping){
		.kind = STRIPING_ROUND_ROBIN,
		.object_count = MIN(policy.object_count, this_daemon.store->target_count),
		.first_target = first_target,
		.ring_size = this_daemon.store->target_count,
		.strip_bytes = policy.strip_bytes,
	};
}
