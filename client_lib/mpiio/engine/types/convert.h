/* From an MPI datatype to a Weft type, constructor by constructor. Nothing is flattened. */
#pragma once

#include "engine/base.h"

enum representation {
	NATIVE,
	EXTERNAL32, /* numbers take their external sizes, and what counts in elements follows */
};

int convert_type(MPI_Datatype datatype, enum representation representation,
		 struct weft_type **type);
