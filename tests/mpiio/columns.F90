! columns FILE: the ranks write alternate rows of a Fortran array, read them back, and make mistakes.
! Define one of MPIF_H, USE_MPI and USE_MPI_F08.
#ifdef USE_MPI_F08
#define HANDLE(kind) type(kind)
#define STATUS_OF(name) type(MPI_Status) :: name
#define STATUSES_OF(name, count) type(MPI_Status) :: name(count)
#define NTH(statuses, index) statuses(index)
#else
#define HANDLE(kind) integer
#define STATUS_OF(name) integer :: name(MPI_STATUS_SIZE)
#define STATUSES_OF(name, count) integer :: name(MPI_STATUS_SIZE, count)
#define NTH(statuses, index) statuses(:, index)
#endif

module checks
#if defined(USE_MPI_F08)
  use mpi_f08
#elif defined(USE_MPI)
  use mpi
#endif
  implicit none
#ifdef MPIF_H
  include "mpif.h"
#endif
  integer, volatile :: errors_handled = 0, last_class = 0
contains
  subroutine record_error(file, code)
    HANDLE(MPI_File) :: file
    integer :: code, class, error

    call MPI_Error_class(code, class, error)
    errors_handled = errors_handled + 1
    last_class = class
  end subroutine

  subroutine expect(holds, claim)
    logical, intent(in) :: holds
    character(*), intent(in) :: claim

    if (.not. holds) error stop "not so: " // claim
  end subroutine

  subroutine expect_count(status, wanted)
    STATUS_OF(status)
    integer :: wanted, count, error

    call MPI_Get_count(status, MPI_DOUBLE_PRECISION, count, error)
    call expect(count == wanted, "the status has the count")
  end subroutine
end module

program columns
  use checks
  implicit none
  integer, parameter :: own_rows = 40, width = 500, total = own_rows * width, half = total / 2
  integer(MPI_OFFSET_KIND), parameter :: start = 0, middle = half
  integer :: rank, ranks, cell, error
  integer(MPI_OFFSET_KIND) :: position
  real(8), asynchronous :: cells(total), back(total), message(1)
  character(4096) :: name
  HANDLE(MPI_File) :: file
  HANDLE(MPI_Datatype) :: rows
  HANDLE(MPI_Errhandler) :: handler
  HANDLE(MPI_Request) :: requests(4)
  STATUS_OF(status)
  STATUSES_OF(statuses, 4)

  call MPI_Init(error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  call MPI_Comm_size(MPI_COMM_WORLD, ranks, error)
  call MPI_File_set_errhandler(MPI_FILE_NULL, MPI_ERRORS_ARE_FATAL, error)
  call get_command_argument(1, name)
  cells = [((cell - 1) * ranks + rank, cell = 1, total)]
  call MPI_Type_create_darray(ranks, rank, 2, [own_rows * ranks, width], &
       [MPI_DISTRIBUTE_CYCLIC, MPI_DISTRIBUTE_NONE], &
       [MPI_DISTRIBUTE_DFLT_DARG, MPI_DISTRIBUTE_DFLT_DARG], [ranks, 1], MPI_ORDER_FORTRAN, &
       MPI_DOUBLE_PRECISION, rows, error)
  call MPI_Type_commit(rows, error)

  call MPI_File_open(MPI_COMM_WORLD, name, MPI_MODE_CREATE + MPI_MODE_RDWR, MPI_INFO_NULL, file, error)
  call MPI_File_set_view(file, start, MPI_DOUBLE_PRECISION, rows, "native", MPI_INFO_NULL, error)
  call write_both_ways()
  call read_beside_a_message()
  call MPI_File_close(file, error)
  call expect(file == MPI_FILE_NULL, "close clears the handle")
  call make_mistakes()
  call MPI_Finalize(error)
contains
  subroutine write_both_ways()
    call MPI_File_write_all(file, cells, half, MPI_DOUBLE_PRECISION, status, error)
    call expect_count(status, half)
    call MPI_File_get_position(file, position, error)
    call expect(position == middle, "the pointer has moved")
    call MPI_File_iwrite(file, cells(half + 1:), half, MPI_DOUBLE_PRECISION, requests(1), error)
    call MPI_Wait(requests(1), status, error)
    call expect_count(status, half)
    call expect(requests(1) == MPI_REQUEST_NULL, "a wait clears the request")
  end subroutine

  subroutine read_beside_a_message()
    call MPI_File_iread_at(file, start, back, half, MPI_DOUBLE_PRECISION, requests(1), error)
    call MPI_Irecv(message, 1, MPI_DOUBLE_PRECISION, rank, 0, MPI_COMM_WORLD, requests(2), error)
    call MPI_File_iread_at(file, middle, back(half + 1:), half, MPI_DOUBLE_PRECISION, requests(3), error)
    call MPI_Isend(cells, 1, MPI_DOUBLE_PRECISION, rank, 0, MPI_COMM_WORLD, requests(4), error)
    call MPI_Waitall(4, requests, statuses, error)
    call expect_count(NTH(statuses, 2), 1)
    call expect_count(NTH(statuses, 3), half)
    call expect(all(back == cells) .and. message(1) == rank, "what was written is read")
    back = -1
    call MPI_File_read_at_all(file, start, back, total, MPI_DOUBLE_PRECISION, MPI_STATUS_IGNORE, error)
    call expect(all(back == cells), "a blocking read agrees")
  end subroutine

  subroutine make_mistakes()
    call MPI_File_create_errhandler(record_error, handler, error)
    call MPI_File_open(MPI_COMM_WORLD, name, MPI_MODE_RDONLY, MPI_INFO_NULL, file, error)
    call MPI_File_set_errhandler(file, handler, error)
    call MPI_File_write(file, cells, 1, MPI_DOUBLE_PRECISION, status, error)
    call expect(error /= MPI_SUCCESS .and. errors_handled == 1, "the file's handler is called")
    call expect(last_class == MPI_ERR_READ_ONLY, "the handler is given the class")
    call MPI_File_close(file, error)

    call MPI_File_set_errhandler(MPI_FILE_NULL, handler, error)
    call MPI_File_open(MPI_COMM_WORLD, trim(name) // "-not", MPI_MODE_RDONLY, MPI_INFO_NULL, file, error)
    call expect(error /= MPI_SUCCESS .and. errors_handled == 2, "the default handler is called")
    call expect(last_class == MPI_ERR_NO_SUCH_FILE, "a missing file has its class")
  end subroutine
end program columns
