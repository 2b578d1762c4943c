/* How an MPI datatype was constructed: MPI_Type_get_contents, with its arrays looked after. */
#pragma once

#include "engine/base.h"

/* Bounds the recursion of every walk over a datatype's constructors. */
#define CONTENTS_DEPTH_MAX 1024

struct contents {
	int combiner;
	int child_count;  /* 0 for a predefined type */
	int64_t *numbers; /* the integers and then the addresses, as the classic constructor has
			     them */
	MPI_Datatype *children;
};

/* depth counts the constructors above this one. Call contents_fini() after success only. */
int contents_init(struct contents *contents, MPI_Datatype datatype, unsigned depth);
void contents_fini(struct contents *contents);

bool contents_is_predefined(MPI_Datatype datatype);

/* A handle that outlives the original, and its end. Predefined types stand for themselves. */
MPI_Datatype contents_copy_handle(MPI_Datatype datatype);
void contents_free_handle(MPI_Datatype datatype);
