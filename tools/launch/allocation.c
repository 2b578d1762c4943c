/* Where each scheduler lists a job's hosts. */
#include "tools/launch/allocation.h"

#include "common/base/failure.h"

#include <stdlib.h>

/* The first that is set applies. LSF leaves out LSB_HOSTS when it would be long. */
static const struct source {
	const char *variable;
	bool names_file;
} sources[] = {
	{"PBS_NODEFILE", true}, {"LSB_MCPU_HOSTS"},    {"LSB_DJOB_HOSTFILE", true},
	{"LSB_HOSTS"},          {"PE_HOSTFILE", true},
};

int allocation_read(struct hosts *hosts)
{
	for (size_t i = 0; i < ARRAY_LENGTH(sources); i++) {
		const char *variable = sources[i].variable, *value = getenv(variable);

		if (!value || !value[0])
			continue;
		if (!sources[i].names_file)
			return hosts_parse_copy(hosts, value, variable);
		int error = hosts_read(hosts, value);
		return error ? failure(error, "%s: %s", variable, failure_text(error)) : 0;
	}
	return 0;
}
