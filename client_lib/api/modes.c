/* Reads the process's umask. */
#include "client_lib/api/modes.h"

#include <stdio.h>
#include <weft.h>

/* umask() cannot read the mask without changing it under the program's other threads. */
static unsigned read_umask(void)
{
	FILE *status = fopen("/proc/self/status", "re");
	unsigned mask = 077;
	char line[256];

	if (!status)
		return mask;
	while (fgets(line, sizeof(line), status) && sscanf(line, "Umask: %o", &mask) != 1)
		continue;
	fclose(status);
	return mask;
}

void mode_resolve_umask(struct make_request *make)
{
	if (!(make->mode & WEFT_APPLY_UMASK))
		return;
	make->mode &= ~WEFT_APPLY_UMASK;
	make_request_apply_umask(make, read_umask());
}
