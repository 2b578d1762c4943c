/* What every daemon of a store says about itself. */
#include "tools/common/survey.h"

#include "client_lib/common/failure.h"
#include "client_lib/common/roster.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int survey_init(struct survey *survey, const char *path)
{
	*survey = (struct survey){0};
	int error = weft_connect(path, NULL, &survey->client);
	if (error)
		return error;
	survey->store = admin_store(survey->client);
	survey->reports = calloc(survey->store->target_count, sizeof(*survey->reports));
	if (!survey->reports)
		weft_disconnect(survey->client);
	return survey->reports ? 0 : -ENOMEM;
}

void survey_fini(struct survey *survey)
{
	free(survey->reports);
	weft_disconnect(survey->client);
}

int survey_take(struct survey *survey, uint32_t patience_ms)
{
	const struct store *store = survey->store;
	uint32_t refusing = TARGETS_MAX;

	admin_survey(survey->client, patience_ms, survey->reports);
	survey->up_count = 0;
	for (uint32_t target = 0; target < store->target_count; target++) {
		survey->up_count += survey->reports[target].error == 0;
		if (survey->reports[target].error == -EACCES)
			refusing = MIN(refusing, target);
	}
	/* While this store is down, another's daemon may have taken one of its ports. */
	if (refusing == TARGETS_MAX || survey->up_count > 0 ||
	    (!roster_signal(store, ROLE_DAEMON, 0) &&
	     !roster_lists_other_hosts(store, ROLE_DAEMON)))
		return 0;
	return failure(-EACCES,
		       "target %u refuses the key in %s/key; put back the key that its daemon was "
		       "started with",
		       refusing, store->path);
}

const char *address_format(const struct address *address, char text[ADDRESS_TEXT_MAX])
{
	text[0] = '\0';
	if (address->port != 0)
		snprintf(text, ADDRESS_TEXT_MAX, strchr(address->ip, ':') ? "[%s]:%u" : "%s:%u",
			 address->ip, address->port);
	return text;
}
