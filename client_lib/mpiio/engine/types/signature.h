/* The sequence of numbers in an MPI datatype, without their places. external32 converts by it. */
#pragma once

#include "engine/types/number.h"

/* One number, or a sequence of parts; in either case, repeated. */
struct signature {
	uint64_t repeats;
	struct number number; /* if there are no parts */
	size_t part_count;
	struct signature *parts;
	uint64_t native_bytes; /* of one repeat */
	uint64_t external_bytes;
};

/* The signature of count copies of a type that is not empty. It is as large as the type's
 * description. Call signature_fini() even after a failure. */
int signature_init(struct signature *signature, MPI_Datatype datatype, uint64_t count);
void signature_fini(struct signature *signature);

/* Visits each run of like numbers in order, until a visit returns false. Makes no MPI calls. */
typedef bool signature_visit(void *context, const struct number *number, uint64_t count);
bool signature_walk(const struct signature *signature, signature_visit *visit, void *context);
