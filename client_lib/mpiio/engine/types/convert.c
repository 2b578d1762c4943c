/* Converts every MPI combiner. The functions that build with libweft return its negative errno. */
#include "engine/types/convert.h"

#include "engine/error.h"
#include "engine/types/contents.h"
#include "engine/types/number.h"

static int64_t extent_of(const struct weft_type *type)
{
	struct weft_type_info info;

	weft_type_query(type, &info);
	return info.extent;
}

static int multiply(int64_t count, int64_t unit, int64_t *bytes)
{
	return __builtin_mul_overflow(count, unit, bytes) ? -EOVERFLOW : 0;
}

/* Consumes *type, and leaves there the same bytes with these bounds, or NULL. */
static int set_bounds(struct weft_type **type, int64_t lower_bound, int64_t extent)
{
	struct weft_type *old = *type;
	struct weft_type_info info;

	weft_type_query(old, &info);
	if (info.lower_bound == lower_bound && info.extent == extent)
		return 0;
	*type = NULL;

	int result = weft_type_resized(old, lower_bound, extent, type);
	weft_type_free(old);
	return result;
}

static int build_predefined(struct predefined predefined, enum representation representation,
			    struct weft_type **type)
{
	const struct number *number = &predefined.number;
	uint64_t bytes = predefined.count *
			 (representation == NATIVE ? number->native_bytes : number->external_bytes);
	struct weft_type *byte;

	if (!predefined.int_offset)
		return weft_type_bytes(bytes, type);

	const uint64_t lengths[] = {bytes, sizeof(int)};
	const int64_t offsets[] = {0, representation == NATIVE ? predefined.int_offset : bytes};
	int result = weft_type_bytes(1, &byte);

	if (result)
		return result;
	result = weft_type_indexed(2, lengths, offsets, byte, type);
	weft_type_free(byte);
	return result;
}

/* The indexed family and struct differ only in where they keep lengths and displacements. */
static int build_blocks(const struct contents *contents, struct weft_type **children,
			struct weft_type **type)
{
	int combiner = contents->combiner;
	bool one_length =
		combiner == MPI_COMBINER_INDEXED_BLOCK || combiner == MPI_COMBINER_HINDEXED_BLOCK;
	bool in_elements =
		combiner == MPI_COMBINER_INDEXED || combiner == MPI_COMBINER_INDEXED_BLOCK;
	size_t count = contents->numbers[0];
	const int64_t *places = contents->numbers + 1 + (one_length ? 1 : count);
	int64_t extent = extent_of(children[0]);
	uint64_t *lengths = calloc(count, sizeof(*lengths));
	int64_t *displacements = calloc(count, sizeof(*displacements));
	int result = lengths && displacements ? 0 : -ENOMEM;

	for (size_t i = 0; !result && i < count; i++) {
		lengths[i] = contents->numbers[1 + (one_length ? 0 : i)];
		if (in_elements)
			result = multiply(places[i], extent, &displacements[i]);
		else
			displacements[i] = places[i];
	}
	if (!result && combiner == MPI_COMBINER_STRUCT)
		result = weft_type_struct(count, lengths, displacements,
					  (const struct weft_type *const *)children, type);
	else if (!result)
		result = weft_type_indexed(count, lengths, displacements, children[0], type);
	free(lengths);
	free(displacements);
	return result;
}

static int build_subarray(const int64_t *numbers, const struct weft_type *child,
			  struct weft_type **type)
{
	size_t dimensions = numbers[0];
	uint64_t *values = calloc(3 * dimensions, sizeof(*values));
	enum weft_order order =
		numbers[1 + 3 * dimensions] == MPI_ORDER_C ? WEFT_ORDER_C : WEFT_ORDER_FORTRAN;

	if (!values)
		return -ENOMEM;
	for (size_t i = 0; i < 3 * dimensions; i++)
		values[i] = numbers[1 + i];

	int result = weft_type_subarray(dimensions, values, values + dimensions,
					values + 2 * dimensions, order, child, type);
	free(values);
	return result;
}

/* One dimension of a darray. Every distribution is cyclic with some length of block. */
struct distribution {
	int64_t size;
	int64_t block;
	int64_t processes;
	int64_t process;
};

static struct distribution distribution_of(const int64_t *numbers, size_t dimension)
{
	size_t dimensions = numbers[2];
	const int64_t *sizes = numbers + 3, *kinds = sizes + dimensions;
	const int64_t *blocks = kinds + dimensions, *grid = blocks + dimensions;
	struct distribution distribution = {sizes[dimension], blocks[dimension], grid[dimension],
					    numbers[1]};

	for (size_t later = dimension + 1; later < dimensions; later++)
		distribution.process /= grid[later];
	distribution.process %= distribution.processes;

	if (kinds[dimension] == MPI_DISTRIBUTE_NONE ||
	    distribution.block == MPI_DISTRIBUTE_DFLT_DARG)
		distribution.block = kinds[dimension] == MPI_DISTRIBUTE_CYCLIC
					     ? 1
					     : howmany(distribution.size, distribution.processes);
	return distribution;
}

/* A process's whole blocks of rows and its last, short one, with the extent of all rows. The
 * process has at least one row, since empty types never get here. */
static int build_share(struct distribution distribution, const struct weft_type *row,
		       struct weft_type **type)
{
	int64_t first = distribution.process * distribution.block,
		period = distribution.processes * distribution.block;
	int64_t whole = (distribution.size - first + period - distribution.block) / period;
	int64_t rest = MAX(distribution.size - first - whole * period, 0);
	int64_t row_extent = extent_of(row), extent;
	struct weft_type *blocks;
	int result = multiply(distribution.size, row_extent, &extent);

	if (!result)
		result = weft_type_vector(whole, distribution.block,
					  whole > 1 ? period * row_extent : 0, row, &blocks);
	if (result)
		return result;

	const uint64_t lengths[] = {1, rest};
	const int64_t displacements[] = {first * row_extent, extent - rest * row_extent};
	const struct weft_type *parts[] = {blocks, row};

	result = weft_type_struct(rest ? 2 : 1, lengths, displacements, parts, type);
	weft_type_free(blocks);
	return result ? result : set_bounds(type, 0, extent);
}

static int build_darray(const int64_t *numbers, const struct weft_type *child,
			struct weft_type **type)
{
	size_t dimensions = numbers[2];
	bool last_is_fastest = numbers[3 + 4 * dimensions] == MPI_ORDER_C;
	int result = 0;

	for (size_t i = 0; !result && i < dimensions; i++) {
		struct weft_type *row = *type;

		*type = NULL;
		result = build_share(
			distribution_of(numbers, last_is_fastest ? dimensions - 1 - i : i),
			row ? row : child, type);
		if (row)
			weft_type_free(row);
	}
	return result;
}

static int build_derived(const struct contents *contents, struct weft_type **children,
			 struct weft_type **type)
{
	const int64_t *numbers = contents->numbers;
	int64_t stride;

	switch (contents->combiner) {
	case MPI_COMBINER_DUP:
		*type = children[0];
		children[0] = NULL;
		return 0;
	case MPI_COMBINER_CONTIGUOUS:
		return weft_type_contiguous(numbers[0], children[0], type);
	case MPI_COMBINER_VECTOR:
		if (multiply(numbers[2], extent_of(children[0]), &stride))
			return -EOVERFLOW;
		return weft_type_vector(numbers[0], numbers[1], stride, children[0], type);
	case MPI_COMBINER_HVECTOR:
		return weft_type_vector(numbers[0], numbers[1], numbers[2], children[0], type);
	case MPI_COMBINER_INDEXED:
	case MPI_COMBINER_HINDEXED:
	case MPI_COMBINER_INDEXED_BLOCK:
	case MPI_COMBINER_HINDEXED_BLOCK:
	case MPI_COMBINER_STRUCT:
		return build_blocks(contents, children, type);
	case MPI_COMBINER_SUBARRAY:
		return build_subarray(numbers, children[0], type);
	case MPI_COMBINER_DARRAY:
		return build_darray(numbers, children[0], type);
	case MPI_COMBINER_RESIZED:
		return weft_type_resized(children[0], numbers[0], numbers[1], type);
	default:
		return -EOPNOTSUPP;
	}
}

static int type_error(int result)
{
	int error = error_from_weft(result);

	return error && error != MPI_ERR_NO_MEM ? MPI_ERR_TYPE : error;
}

static int convert(MPI_Datatype datatype, enum representation representation, unsigned depth,
		   struct weft_type **type);

static int convert_derived(const struct contents *contents, enum representation representation,
			   unsigned depth, struct weft_type **type)
{
	struct weft_type **children = calloc(contents->child_count, sizeof(*children));
	int error = MPI_SUCCESS;

	if (!children)
		return error_no_memory();
	for (int i = 0; !error && i < contents->child_count; i++)
		error = convert(contents->children[i], representation, depth + 1, &children[i]);
	if (!error)
		error = type_error(build_derived(contents, children, type));
	for (int i = 0; i < contents->child_count; i++) {
		if (children[i])
			weft_type_free(children[i]);
	}
	free(children);
	return error;
}

static int convert_contents(MPI_Datatype datatype, enum representation representation,
			    unsigned depth, struct weft_type **type)
{
	struct contents contents;
	int error = contents_init(&contents, datatype, depth);

	if (error)
		return error;
	if (contents.child_count)
		error = convert_derived(&contents, representation, depth, type);
	else
		error = type_error(build_predefined(number_describe(datatype, contents.combiner),
						    representation, type));
	contents_fini(&contents);
	return error;
}

static int convert(MPI_Datatype datatype, enum representation representation, unsigned depth,
		   struct weft_type **type)
{
	MPI_Count size, lower_bound, extent;

	*type = NULL;
	PMPI_Type_size_x(datatype, &size);
	if (size < 0)
		return error_set(MPI_ERR_TYPE, "a datatype holds more than 2^63 bytes");

	int error = size ? convert_contents(datatype, representation, depth, type)
			 : type_error(weft_type_bytes(0, type));
	if (error || (size && representation == EXTERNAL32))
		return error;

	/* MPI has the last word on bounds: it pads for alignment, and remembers markers. */
	PMPI_Type_get_extent_x(datatype, &lower_bound, &extent);
	return type_error(set_bounds(type, lower_bound, extent));
}

int convert_type(MPI_Datatype datatype, enum representation representation, struct weft_type **type)
{
	return convert(datatype, representation, 0, type);
}
