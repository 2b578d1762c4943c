/* Open MPI checks that a view's types ascend before it calls any driver, by visiting every block:
 * 5 s for a view of 2^30. It has no hook there, so libmpi's call of that check is pointed at one
 * that first asks the engine, which tells from the type's description. The answers are the same. */
#include "openmpi/front.h"

#include "ompi/datatype/ompi_datatype.h"

#include <dlfcn.h>
#include <link.h>
#include <string.h>

#define STOCK_CHECK "opal_datatype_is_monotonic"

/* With fewer bytes for each element of its description, a type is as quickly walked. */
#define BYTES_PER_ELEMENT_MIN 1024

typedef int32_t type_check(opal_datatype_t *type);

static int32_t check_quickly(opal_datatype_t *type)
{
	if (type->size / BYTES_PER_ELEMENT_MIN > type->desc.used &&
	    engine_type_ascends((MPI_Datatype)type))
		return true;
	return opal_datatype_is_monotonic(type);
}

/* Returns 0 if the library has no such entry. */
static uintptr_t dynamic_entry(const struct link_map *library, ElfW(Sxword) tag)
{
	for (const ElfW(Dyn) *entry = library->l_ld; entry->d_tag != DT_NULL; entry++)
		if (entry->d_tag == tag)
			return entry->d_un.d_val;
	return 0;
}

/* On most processors, the loader has added the library's address already. */
static const void *dynamic_table(const struct link_map *library, ElfW(Sxword) tag)
{
	uintptr_t address = dynamic_entry(library, tag);

	return (const void *)(address < library->l_addr ? address + library->l_addr : address);
}

/* Where a library keeps the address of a function that it imports. NULL if it has no such place,
 * or one that the loader may have made read-only. */
static type_check **find_import(const struct link_map *library, const char *name)
{
	const ElfW(Rela) *imports = dynamic_table(library, DT_JMPREL);
	const ElfW(Sym) *symbols = dynamic_table(library, DT_SYMTAB);
	const char *names = dynamic_table(library, DT_STRTAB);

	if (sizeof(void *) != sizeof(Elf64_Addr) || dynamic_entry(library, DT_PLTREL) != DT_RELA ||
	    (dynamic_entry(library, DT_FLAGS) & DF_BIND_NOW) ||
	    (dynamic_entry(library, DT_FLAGS_1) & DF_1_NOW))
		return NULL;
	for (size_t i = 0; i < dynamic_entry(library, DT_PLTRELSZ) / sizeof(*imports); i++)
		if (strcmp(names + symbols[ELF64_R_SYM(imports[i].r_info)].st_name, name) == 0)
			return (type_check **)(library->l_addr + imports[i].r_offset);
	return NULL;
}

void view_check_shorten(void)
{
	struct link_map *libmpi;
	type_check **import = NULL;

	if (dladdr1(PMPI_File_set_view, &(Dl_info){0}, (void **)&libmpi, RTLD_DL_LINKMAP))
		import = find_import(libmpi, STOCK_CHECK);
	if (import)
		*import = check_quickly;
}
