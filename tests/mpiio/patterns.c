/* The access patterns of the tests and the benchmark, in plain MPI for any file system.
 *
 *   patterns PATTERN write|read FILE [size=N] [run=N] [collective=1] [darray=1] [warm=MIB]
 *            [hint:KEY=VALUE]...
 *
 *   tiles        6 ranks; size frames of a 3 x 2 display. Tiles overlap when they are read.
 *   block        a cube of ints with an edge of size, dealt out in blocks
 *   flash        size blocks a rank, each of 8^3 cells with guard cells and 24 variables
 *   interleaved  size bytes a rank, in alternate runs, through a vector view
 *   records      the same file, with no view and a call for each run
 *
 * Every byte of the file follows from its offset, and a read checks them all. Rank 0 prints the
 * bytes that all ranks moved and the seconds from before the open to after the close. Just before
 * that, it touches and frees as much memory as warm says. */
#include <mpi.h>
#include <sched.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

static int rank, ranks;

static struct {
	bool writing;
	int64_t size;
	int64_t run;
	bool collective;
	bool darray;
	int64_t warm_mib;
	MPI_Info hints;
} options;

struct plan {
	int64_t buffer_bytes;
	int64_t displacement;
	MPI_Datatype filetype;
	MPI_Datatype memory_type;
	int count; /* in each call */
	int64_t calls;
	int64_t offset_step; /* from one call to the next, in the view */
};

/* Told where each piece lies, by loops that owe nothing to the datatypes. */
typedef void visitor(unsigned char *memory, int64_t file_offset, int64_t bytes);

static _Noreturn void fail(const char *message)
{
	fprintf(stderr, "patterns: rank %d: %s\n", rank, message);
	MPI_Abort(MPI_COMM_WORLD, 1);
	exit(1);
}

/* The message of MPI_ERRORS_ARE_FATAL goes through mpirun, and is sometimes lost in the abort. */
static void fail_on_error(MPI_File *file, int *code, ...)
{
	char text[MPI_MAX_ERROR_STRING];
	int class, length;

	(void)file;
	MPI_Error_class(*code, &class);
	MPI_Error_string(class, text, &length);
	fail(text);
}

static MPI_Datatype subarray(int dimensions, const int *sizes, const int *subsizes,
			     const int *starts, MPI_Datatype element)
{
	MPI_Datatype type;

	MPI_Type_create_subarray(dimensions, sizes, subsizes, starts, MPI_ORDER_C, element, &type);
	return type;
}

/* ---- Tiles ---- */

enum {
	PIXEL = 3,
	TILE_WIDTH = 1024,
	TILE_HEIGHT = 768,
	OVERLAP_X = 270,
	OVERLAP_Y = 128
};
enum {
	WIDTH = 3 * TILE_WIDTH - 2 * OVERLAP_X,
	HEIGHT = 2 * TILE_HEIGHT - OVERLAP_Y
};

/* Rows, then bytes within a row. */
static void find_tile(int sizes[2], int starts[2])
{
	sizes[0] = options.writing ? HEIGHT / 2 : TILE_HEIGHT;
	sizes[1] = PIXEL * (options.writing ? WIDTH / 3 : TILE_WIDTH);
	starts[0] = rank / 3 * (sizes[0] - (options.writing ? 0 : OVERLAP_Y));
	starts[1] = rank % 3 * (sizes[1] - (options.writing ? 0 : PIXEL * OVERLAP_X));
}

static struct plan plan_tiles(void)
{
	int sizes[2], starts[2];

	if (ranks != 6)
		fail("tiles need 6 ranks");
	find_tile(sizes, starts);

	int bytes = sizes[0] * sizes[1];
	return (struct plan){
		.buffer_bytes = options.size * bytes,
		.filetype = subarray(2, (int[]){HEIGHT, PIXEL * WIDTH}, sizes, starts, MPI_BYTE),
		.memory_type = MPI_BYTE,
		.count = bytes,
		.calls = options.size,
		.offset_step = bytes,
	};
}

static void visit_tiles(unsigned char *memory, visitor *visit)
{
	int sizes[2], starts[2];

	find_tile(sizes, starts);
	for (int64_t frame = 0; frame < options.size; frame++) {
		for (int row = 0; row < sizes[0]; row++, memory += sizes[1])
			visit(memory,
			      (frame * HEIGHT + starts[0] + row) * WIDTH * PIXEL + starts[1],
			      sizes[1]);
	}
}

/* ---- 3-D block ---- */

static void find_block(int grid[3], int sizes[3], int starts[3])
{
	grid[0] = grid[1] = grid[2] = 0;
	MPI_Dims_create(ranks, 3, grid);
	for (int axis = 2, rest = rank; axis >= 0; rest /= grid[axis--]) {
		int64_t usual = (options.size + grid[axis] - 1) / grid[axis];

		starts[axis] = rest % grid[axis] * usual;
		sizes[axis] =
			options.size - starts[axis] < usual ? options.size - starts[axis] : usual;
		if (sizes[axis] <= 0)
			fail("the cube is too small for this many ranks");
	}
}

static struct plan plan_block(void)
{
	int grid[3], sizes[3], starts[3], cube[3], kinds[3], blocks[3];
	struct plan plan = {.memory_type = MPI_INT, .calls = 1};

	find_block(grid, sizes, starts);
	for (int axis = 0; axis < 3; axis++) {
		cube[axis] = options.size;
		kinds[axis] = MPI_DISTRIBUTE_BLOCK;
		blocks[axis] = MPI_DISTRIBUTE_DFLT_DARG;
	}
	if (options.darray)
		MPI_Type_create_darray(ranks, rank, 3, cube, kinds, blocks, grid, MPI_ORDER_C,
				       MPI_INT, &plan.filetype);
	else
		plan.filetype = subarray(3, cube, sizes, starts, MPI_INT);
	plan.count = sizes[0] * sizes[1] * sizes[2];
	plan.buffer_bytes = plan.count * sizeof(int);
	return plan;
}

static void visit_block(unsigned char *memory, visitor *visit)
{
	int grid[3], sizes[3], starts[3];

	find_block(grid, sizes, starts);
	for (int64_t z = starts[0]; z < starts[0] + sizes[0]; z++) {
		for (int64_t y = starts[1]; y < starts[1] + sizes[1]; y++) {
			visit(memory,
			      ((z * options.size + y) * options.size + starts[2]) * sizeof(int),
			      sizes[2] * sizeof(int));
			memory += sizes[2] * sizeof(int);
		}
	}
}

/* ---- FLASH checkpoint ---- */

enum {
	CELLS = 8,
	GUARD = 4,
	SIDE = CELLS + 2 * GUARD,
	VARIABLES = 24
};
enum {
	BLOCK_CELLS = CELLS * CELLS * CELLS,
	CELL_BYTES = VARIABLES * sizeof(double)
};

static struct plan plan_flash(void)
{
	int cells = options.size * BLOCK_CELLS;
	MPI_Datatype cell;
	struct plan plan = {
		.buffer_bytes = options.size * SIDE * SIDE * SIDE * CELL_BYTES,
		.displacement = (int64_t)rank * cells * sizeof(double),
		.count = 1,
		.calls = 1,
	};

	MPI_Type_create_resized(MPI_DOUBLE, 0, CELL_BYTES, &cell);

	MPI_Datatype variable = subarray(4, (int[]){options.size, SIDE, SIDE, SIDE},
					 (int[]){options.size, CELLS, CELLS, CELLS},
					 (int[]){0, GUARD, GUARD, GUARD}, cell);

	MPI_Type_create_hvector(VARIABLES, 1, sizeof(double), variable, &plan.memory_type);
	MPI_Type_vector(VARIABLES, cells, ranks * cells, MPI_DOUBLE, &plan.filetype);
	return plan;
}

static void visit_flash(unsigned char *memory, visitor *visit)
{
	int64_t cells = options.size * BLOCK_CELLS;

	for (int64_t cell = 0; cell < cells; cell++) {
		int64_t x = cell % CELLS + GUARD, y = cell / CELLS % CELLS + GUARD;
		int64_t z = cell / CELLS / CELLS % CELLS + GUARD, block = cell / BLOCK_CELLS;
		int64_t place = (((block * SIDE + z) * SIDE + y) * SIDE + x) * CELL_BYTES;

		for (int64_t variable = 0; variable < VARIABLES; variable++)
			visit(memory + place + variable * sizeof(double),
			      ((variable * ranks + rank) * cells + cell) * sizeof(double),
			      sizeof(double));
	}
}

/* ---- Alternate runs ---- */

static struct plan plan_records(void)
{
	return (struct plan){
		.buffer_bytes = options.size / options.run * options.run,
		.filetype = MPI_BYTE,
		.memory_type = MPI_BYTE,
		.count = options.run,
		.calls = options.size / options.run,
		.offset_step = ranks * options.run,
	};
}

static struct plan plan_interleaved(void)
{
	struct plan plan = plan_records();

	if (plan.buffer_bytes > INT32_MAX)
		fail("an interleaved call moves less than 2 GiB");
	MPI_Type_vector(plan.calls, options.run, plan.offset_step, MPI_BYTE, &plan.filetype);
	plan.displacement = rank * options.run;
	plan.count = plan.buffer_bytes;
	plan.calls = 1;
	return plan;
}

static void visit_runs(unsigned char *memory, visitor *visit)
{
	for (int64_t run = 0; run < options.size / options.run; run++)
		visit(memory + run * options.run, (run * ranks + rank) * options.run, options.run);
}

static const struct pattern {
	const char *name;
	struct plan (*plan)(void);
	void (*visit)(unsigned char *memory, visitor *visit);
	int64_t default_size;
} patterns[] = {
	{"tiles", plan_tiles, visit_tiles, 1},
	{"block", plan_block, visit_block, 600},
	{"flash", plan_flash, visit_flash, 80},
	{"interleaved", plan_interleaved, visit_runs, 1 << 24},
	{"records", plan_records, visit_runs, 1 << 24},
};

/* ---- Running one ---- */

static unsigned char byte_at(uint64_t file_offset)
{
	return (file_offset + 1) * 0x9e3779b97f4a7c15u >> 56;
}

/* What is to be read starts out wrong. */
static void fill(unsigned char *memory, int64_t file_offset, int64_t bytes)
{
	unsigned char flip = options.writing ? 0 : 0xff;

	for (int64_t i = 0; i < bytes; i++)
		memory[i] = byte_at(file_offset + i) ^ flip;
}

static void verify(unsigned char *memory, int64_t file_offset, int64_t bytes)
{
	for (int64_t i = 0; i < bytes; i++) {
		if (memory[i] != byte_at(file_offset + i))
			fail("read a wrong byte");
	}
}

/* A virtual machine's host takes free memory back within seconds, as long as a job takes to start,
 * and it is several times slower after that. */
static void warm_memory(size_t bytes)
{
	int flags = MAP_PRIVATE | MAP_ANONYMOUS;
	volatile char *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, flags, -1, 0);

	if (memory == MAP_FAILED)
		fail("out of memory");
	madvise((void *)memory, bytes, MADV_HUGEPAGE);
	for (size_t i = 0; i < bytes; i += 4096)
		memory[i] = 1;
	munmap((void *)memory, bytes);
}

static int64_t call(MPI_File file, const struct plan *plan, int64_t offset, void *memory)
{
	MPI_Status status;
	MPI_Count element_bytes;
	int count;

	if (options.writing)
		(options.collective ? MPI_File_write_at_all : MPI_File_write_at)(
			file, offset, memory, plan->count, plan->memory_type, &status);
	else
		(options.collective ? MPI_File_read_at_all : MPI_File_read_at)(
			file, offset, memory, plan->count, plan->memory_type, &status);
	MPI_Get_count(&status, plan->memory_type, &count);
	if (count != plan->count)
		fail("a call moved less than it was asked to");
	MPI_Type_size_x(plan->memory_type, &element_bytes);
	return count * element_bytes;
}

static int64_t transfer(const char *name, const struct plan *plan, unsigned char *memory)
{
	int amode = options.writing ? MPI_MODE_CREATE | MPI_MODE_RDWR : MPI_MODE_RDONLY;
	bool has_view = plan->filetype != MPI_BYTE;
	int64_t first = has_view ? 0 : rank * options.run, bytes = 0;
	MPI_File file;

	MPI_File_open(MPI_COMM_WORLD, name, amode, options.hints, &file);
	if (has_view)
		MPI_File_set_view(file, plan->displacement, MPI_BYTE, plan->filetype, "native",
				  options.hints);
	for (int64_t i = 0; i < plan->calls; i++)
		bytes += call(file, plan, first + i * plan->offset_step, memory + bytes);
	MPI_File_close(&file);
	return bytes;
}

static void take_option(char *word)
{
	char *value = strchr(word, '=');

	if (!value)
		fail("an option is not of the form KEY=VALUE");
	*value++ = 0;

	int64_t number = strtoll(value, NULL, 10);

	if (strncmp(word, "hint:", 5) == 0)
		MPI_Info_set(options.hints, word + 5, value);
	else if (strcmp(word, "size") == 0 && number > 0)
		options.size = number;
	else if (strcmp(word, "run") == 0 && number > 0 && number <= INT32_MAX)
		options.run = number;
	else if (strcmp(word, "collective") == 0)
		options.collective = number;
	else if (strcmp(word, "darray") == 0)
		options.darray = number;
	else if (strcmp(word, "warm") == 0 && number >= 0)
		options.warm_mib = number;
	else
		fail("an option is unknown or out of range");
}

static const struct pattern *take_arguments(int count, char **words)
{
	const struct pattern *pattern = NULL;

	for (size_t i = 0; count >= 4 && i < sizeof(patterns) / sizeof(*patterns); i++) {
		if (strcmp(words[1], patterns[i].name) == 0)
			pattern = &patterns[i];
	}
	if (!pattern || (strcmp(words[2], "write") != 0 && strcmp(words[2], "read") != 0))
		fail("usage: patterns PATTERN write|read FILE [KEY=VALUE]...");
	options.writing = strcmp(words[2], "write") == 0;
	options.size = pattern->default_size;
	options.run = 1024;
	MPI_Info_create(&options.hints);
	for (int i = 4; i < count; i++)
		take_option(words[i]);
	return pattern;
}

/* A barrier that leaves the processor to the others. MPICH has no setting for that. */
static void meet(void)
{
	MPI_Request request;
	int done = 0;

	MPI_Ibarrier(MPI_COMM_WORLD, &request);
	while (MPI_Test(&request, &done, MPI_STATUS_IGNORE) == MPI_SUCCESS && !done)
		sched_yield();
}

int main(int count, char **words)
{
	MPI_Errhandler handler;

	MPI_Init(&count, &words);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &ranks);
	MPI_File_create_errhandler(fail_on_error, &handler);
	MPI_File_set_errhandler(MPI_FILE_NULL, handler);

	const struct pattern *pattern = take_arguments(count, words);
	struct plan plan = pattern->plan();
	unsigned char *memory = calloc(plan.buffer_bytes + 1, 1);

	if (!memory)
		fail("out of memory");
	MPI_Type_commit(&plan.filetype);
	MPI_Type_commit(&plan.memory_type);
	pattern->visit(memory, fill);
	meet();
	if (rank == 0 && options.warm_mib > 0)
		warm_memory(options.warm_mib << 20);

	meet();
	double start = MPI_Wtime();
	int64_t bytes = transfer(words[3], &plan, memory);
	meet();
	double seconds = MPI_Wtime() - start;

	if (!options.writing)
		pattern->visit(memory, verify);
	MPI_Allreduce(MPI_IN_PLACE, &bytes, 1, MPI_INT64_T, MPI_SUM, MPI_COMM_WORLD);
	if (rank == 0)
		printf("{\"bytes\": %lld, \"seconds\": %.6f}\n", (long long)bytes, seconds);
	free(memory);
	MPI_Finalize();
	return 0;
}
