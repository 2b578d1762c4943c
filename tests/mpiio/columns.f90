! columns FILE: the ranks write alternate rows of a Fortran array through mpi_f08, and read them back.
program columns
  use mpi_f08
  implicit none
  integer, parameter :: own_rows = 40, width = 500
  integer :: rank, ranks, row, column, count
  real(8), asynchronous :: cells(own_rows, width), back(own_rows, width)
  character(4096) :: name
  type(MPI_File) :: file
  type(MPI_Datatype) :: rows
  type(MPI_Request) :: request
  type(MPI_Status) :: status

  call MPI_Init()
  call MPI_Comm_rank(MPI_COMM_WORLD, rank)
  call MPI_Comm_size(MPI_COMM_WORLD, ranks)
  call MPI_File_set_errhandler(MPI_FILE_NULL, MPI_ERRORS_ARE_FATAL)
  call get_command_argument(1, name)
  do concurrent (row = 1:own_rows, column = 1:width)
    cells(row, column) = ((column - 1) * own_rows + row - 1) * ranks + rank
  end do

  call MPI_Type_create_darray(ranks, rank, 2, [own_rows * ranks, width], &
       [MPI_DISTRIBUTE_CYCLIC, MPI_DISTRIBUTE_NONE], &
       [MPI_DISTRIBUTE_DFLT_DARG, MPI_DISTRIBUTE_DFLT_DARG], [ranks, 1], MPI_ORDER_FORTRAN, &
       MPI_DOUBLE_PRECISION, rows)
  call MPI_Type_commit(rows)
  call MPI_File_open(MPI_COMM_WORLD, trim(name), MPI_MODE_CREATE + MPI_MODE_RDWR, MPI_INFO_NULL, file)
  call MPI_File_set_view(file, 0_MPI_OFFSET_KIND, MPI_DOUBLE_PRECISION, rows, "native", MPI_INFO_NULL)
  call MPI_File_write_all(file, cells, size(cells), MPI_DOUBLE_PRECISION, MPI_STATUS_IGNORE)
  call MPI_File_iread_at(file, 0_MPI_OFFSET_KIND, back, size(back), MPI_DOUBLE_PRECISION, request)
  call MPI_Wait(request, status)
  call MPI_Get_count(status, MPI_DOUBLE_PRECISION, count)
  if (count /= size(back) .or. any(back /= cells)) call MPI_Abort(MPI_COMM_WORLD, 1)
  call MPI_File_close(file)
  call MPI_Finalize()
end program columns
