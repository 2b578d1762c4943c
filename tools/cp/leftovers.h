/* The temporary files that a killed copy left in one directory. Each is removed when the name that
 * it was meant for is copied again, unless the run that made it may still be going. */
#pragma once

#include "tools/cp/copy.h"

struct leftovers {
	const struct volume *volume;
	const char *directory; /* must outlive the struct */
	char *names;           /* an argz vector */
	size_t names_bytes;
};

/* A directory that cannot be listed has none. */
void leftovers_init(struct leftovers *leftovers, const struct volume *volume,
		    const char *directory);
void leftovers_fini(struct leftovers *leftovers);

void leftovers_remove(struct leftovers *leftovers, const char *destination);
