/* How they end, which is why each host has a launch of its own, with one process in it:
 *
 *   Open MPI  Ends all processes if it loses a host, or if one fails. Sends SIGTERM to each one's
 *             group, and SIGKILL a second later; so does its agent on a host that loses mpirun.
 *   Hydra     Likewise, with SIGKILL at once. Passes on SIGTERM and SIGINT.
 *   srun      Ends a step that loses a host, unless told not to. Slurm kills what a step leaves.
 *             Answers SIGTERM, even if ignored or blocked, by killing its step, and has a child
 *             do so if it dies. If both are killed at once, the step goes on under slurmstepd.
 *   ssh       Passes on no signal, and ends nothing.
 */
#include "tools/launch/launcher_kinds.h"

#define MPIRUN_REMEDY                                                                    \
	"load your site's MPI module, install the openmpi-bin or mpich package, or use " \
	"--launcher ssh"

const struct launcher_kind launcher_kinds[] = {
	{
		.name = "mpirun",
		.remedy = MPIRUN_REMEDY,
		.marks = {"(Open MPI) 4.", "(OpenRTE) "},
		.flags = {"--oversubscribe", "--bind-to", "none", "--stdin", "none"},
		.root_flag = "--allow-run-as-root",
		.one_host = {"--host"},
		.each_host = {"--map-by", "ppr:1:node"},
		.interface_flag = "--mca",
		.interface_parameters = {"oob_tcp_if", "btl_tcp_if"},
		.parameter_prefix = "OMPI_MCA_",
		.login_parameter = "plm_rsh_args",
	},
	{
		.name = "mpirun",
		.marks = {"(Open MPI) "},
		.flags = {"--oversubscribe", "--bind-to", "none", "--stdin", "none"},
		.root_flag = "--allow-run-as-root",
		.one_host = {"--host"},
		.each_host = {"--map-by", "ppr:1:node"},
		.interface_flag = "--prtemca",
		.interface_parameters = {"prte_if"},
		.parameter_prefix = "PRTE_MCA_",
		.login_parameter = "plm_ssh_args",
		.refuses_loopback = true,
	},
	{
		.name = "mpirun",
		.marks = {"HYDRA"},
		.flags = {"-bind-to", "none"},
		.one_host = {"-hosts"},
		.each_host = {"-ppn", "1"},
		.interface_flag = "-iface",
	},
	{
		.name = "mpirun",
		.marks = {"Intel(R) MPI"},
		.flags = {"-genv", "I_MPI_PIN", "0"},
		.one_host = {"-hosts"},
		.each_host = {"-ppn", "1"},
		.interface_flag = "-iface",
	},
	{
		.name = "srun",
		.remedy = "install the slurm-client package, or choose another --launcher",
		/* The step takes no processors, memory or GPUs from the job's later ones. */
		.flags = {"--overlap", "--mem=0", "--gres=none", "--kill-on-bad-exit=0", "--wait=0",
			  "--no-kill", "--cpu-bind=none", "--mpi=none", "--input=none",
			  "--job-name=weft"},
		.one_host = {"--nodes=1", "--ntasks-per-node=1", "--nodelist"},
		/* A site's prolog runs before the first step. srun itself gives up on a dead node.
		 */
		.hold_seconds = 600,
		.is_dispensable = true,
		.runs_steps = true,
	},
	{
		.name = "ssh",
		.remedy = "install the openssh-client package, or name another program in WEFT_SSH",
		.runs_shell = true,
	},
	{0},
};
