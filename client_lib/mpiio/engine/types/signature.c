/* Builds and walks type signatures. */
#include "engine/types/signature.h"

#include "engine/error.h"
#include "engine/types/contents.h"

static int build(struct signature *signature, MPI_Datatype datatype, uint64_t repeats,
		 unsigned depth);

static uint64_t size_of(MPI_Datatype datatype)
{
	MPI_Count bytes;

	PMPI_Type_size_x(datatype, &bytes);
	return (uint64_t)bytes;
}

static struct signature run_of(struct number number, uint64_t repeats)
{
	return (struct signature){
		.repeats = repeats,
		.number = number,
		.native_bytes = number.native_bytes,
		.external_bytes = number.external_bytes,
	};
}

static int begin_sequence(struct signature *signature, uint64_t repeats, size_t capacity)
{
	signature->repeats = repeats;
	signature->parts = calloc(capacity, sizeof(*signature->parts));
	return signature->parts ? MPI_SUCCESS : error_no_memory();
}

static bool are_like_runs(const struct signature *one, const struct signature *other)
{
	return !one->parts && !other->parts && one->number.encoding == other->number.encoding &&
	       one->native_bytes == other->native_bytes &&
	       one->external_bytes == other->external_bytes;
}

static void append(struct signature *sequence, struct signature part)
{
	sequence->native_bytes += part.repeats * part.native_bytes;
	sequence->external_bytes += part.repeats * part.external_bytes;
	if (sequence->part_count &&
	    are_like_runs(&sequence->parts[sequence->part_count - 1], &part))
		sequence->parts[sequence->part_count - 1].repeats += part.repeats;
	else
		sequence->parts[sequence->part_count++] = part;
}

/* A sequence of one part is that part, so that a type of like numbers is converted as one run. */
static void end_sequence(struct signature *sequence)
{
	struct signature *parts = sequence->parts;

	if (sequence->part_count != 1)
		return;
	parts[0].repeats *= sequence->repeats;
	*sequence = parts[0];
	free(parts);
}

static int build_predefined(struct signature *signature, struct predefined predefined,
			    uint64_t repeats)
{
	int error = begin_sequence(signature, repeats, 2);

	if (error)
		return error;
	append(signature, run_of(predefined.number, predefined.count));
	if (predefined.int_offset)
		append(signature, run_of(number_int, 1));
	end_sequence(signature);
	return MPI_SUCCESS;
}

static int build_struct(struct signature *signature, const struct contents *contents,
			uint64_t repeats, unsigned depth)
{
	int error = begin_sequence(signature, repeats, contents->child_count);

	for (int i = 0; !error && i < contents->child_count; i++) {
		uint64_t length = contents->numbers[1 + i];
		struct signature part = {0};

		if (length == 0 || size_of(contents->children[i]) == 0)
			continue;
		error = build(&part, contents->children[i], length, depth + 1);
		if (error)
			signature_fini(&part);
		else
			append(signature, part);
	}
	end_sequence(signature);
	return error;
}

static int build(struct signature *signature, MPI_Datatype datatype, uint64_t repeats,
		 unsigned depth)
{
	struct contents contents;
	int error = contents_init(&contents, datatype, depth);

	if (error)
		return error;
	if (contents.child_count == 0) {
		error = build_predefined(signature, number_describe(datatype, contents.combiner),
					 repeats);
	} else if (contents.child_count == 1) {
		uint64_t copies = size_of(datatype) / size_of(contents.children[0]);

		error = build(signature, contents.children[0], repeats * copies, depth + 1);
	} else {
		error = build_struct(signature, &contents, repeats, depth);
	}
	contents_fini(&contents);
	return error;
}

int signature_init(struct signature *signature, MPI_Datatype datatype, uint64_t count)
{
	*signature = (struct signature){0};
	return build(signature, datatype, count, 0);
}

void signature_fini(struct signature *signature)
{
	for (size_t i = 0; i < signature->part_count; i++)
		signature_fini(&signature->parts[i]);
	free(signature->parts);
}

bool signature_walk(const struct signature *signature, signature_visit *visit, void *context)
{
	if (!signature->parts)
		return visit(context, &signature->number, signature->repeats);
	for (uint64_t repeat = 0; repeat < signature->repeats; repeat++) {
		for (size_t i = 0; i < signature->part_count; i++) {
			if (!signature_walk(&signature->parts[i], visit, context))
				return false;
		}
	}
	return true;
}
