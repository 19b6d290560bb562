"""Ranks under MPICH and srun, and the cores that a process is given."""

import json
import os
import shutil
import subprocess

import numpy as np
import pytest

HYDRA = shutil.which("mpiexec.hydra")
needs_mpich = pytest.mark.skipif(HYDRA is None, reason="no MPICH")
needs_open_mpi = pytest.mark.skipif(shutil.which("ompi_info") is None, reason="no Open MPI")

FLAGS = ["--in=x=x.npy", "--out=y=y.npy", "--json"]
STEP = {"SLURM_JOB_ID": "7", "SLURM_NTASKS": "3", "SLURM_STEP_ID": "0", "SLURM_STEP_NUM_TASKS": "3"}
# The ranks talk through shared memory alone.
LOCAL = {
    "UCX_TLS": "self,sm",
    "FI_PROVIDER": "shm",
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "self,vader",
}


@pytest.fixture
def perch(command):
    np.save("x.npy", np.arange(1000))
    command.save(
        "p.toml",
        'pipeline.outputs = ["y", "total"]\ninputs.x = "i64"\n'
        'nodes = { y = "cumsum(x) - max(x)", total = "sum(x)" }',
    )
    return command


def launch(launcher, perch, *flags, variables=None, before=()):
    line = [*launcher, *before, perch.path, "run", "p.toml", "--device=cpu", *flags]
    environment = os.environ | LOCAL | (variables or {})
    return subprocess.run(line, capture_output=True, text=True, timeout=120, env=environment)


def hydra(ranks):
    return [HYDRA, "-launcher", "fork", "-hosts", "localhost", "-n", str(ranks)]


def check_done_once(done):
    assert (done.returncode, done.stdout, done.stderr) == (0, '{"total":499500}\n', "")
    np.testing.assert_array_equal(np.load("y.npy"), np.arange(1000).cumsum() - 999)


# Under --mpi=pmi2, srun sets MPICH's variables and its own.
@needs_mpich
@pytest.mark.parametrize("variables", [{}, STEP], ids=["mpiexec", "srun"])
def test_three_ranks_of_mpich_give_the_result_of_one_once(perch, variables):
    check_done_once(launch(hydra(3), perch, *FLAGS, variables=variables))


@needs_mpich
def test_the_last_rank_has_rows_of_its_own_and_its_failure_ends_the_job(perch):
    np.save("x.npy", np.append(np.zeros(9999, np.int32), 70_000))
    perch.pipeline('"i16"')
    done = launch(hydra(3), perch, *FLAGS)
    assert done.returncode == 2 and done.stderr.count("70000 at (9999,)") == 1
    assert "on rank 2" in done.stderr and not os.path.exists("y.npy")


# Under --mpi=pmix, srun sets PMIx's variables as mpirun does, but not Open MPI's.
@needs_open_mpi
def test_three_tasks_of_srun_join_through_pmix(perch):
    mpirun = ["mpirun", "--allow-run-as-root", "--oversubscribe", "--bind-to", "none", "-n", "3"]
    as_srun = ["env", "-u", "OMPI_COMM_WORLD_SIZE", "SLURM_STEP_NUM_TASKS=3"]
    check_done_once(launch(mpirun, perch, *FLAGS, before=as_srun))


@needs_mpich
@pytest.mark.parametrize("variables", [{}, STEP], ids=["mpiexec", "srun"])
def test_ranks_with_work_of_their_own_are_not_mixed(perch, variables):
    for rank in range(3):
        np.save(f"{rank}.npy", np.arange(10) + rank)
    own_file = ["sh", "-c", 'exec "$0" "$@" --in=x=$PMI_RANK.npy']
    for flags, warnings in ([], 1), (["--split=none"], 0):
        done = launch(hydra(3), perch, *flags, "--json", variables=variables, before=own_file)
        totals = sorted(json.loads(line)["total"] for line in done.stdout.splitlines())
        assert (done.returncode, totals) == (0, [45, 55, 65])
        assert done.stderr.count("the ranks differ") == warnings


def test_a_task_of_srun_without_mpi_says_that_it_runs_by_itself(perch):
    done = launch([], perch, *FLAGS, variables=STEP)
    assert (done.returncode, done.stdout) == (0, '{"total":499500}\n')
    assert "warning: srun started 3 tasks without MPI, so each runs by itself" in done.stderr
    check_done_once(launch([], perch, *FLAGS, "--split=none", variables=STEP))


def test_a_rank_of_mpich_that_finds_no_others_says_so(perch):
    # Either there is no MPICH, or it takes this process for a world of its own.
    done = launch([], perch, *FLAGS, variables={"PMI_SIZE": "3"})
    assert (done.returncode, done.stdout) == (0, '{"total":499500}\n')
    assert "warning: 3 ranks were started, but" in done.stderr


@pytest.mark.parametrize(
    "variables",
    [
        {"SLURM_JOB_ID": "7", "SLURM_NTASKS": "3"},
        STEP | {"SLURM_STEP_NUM_TASKS": "1"},
        STEP | {"OMPI_COMM_WORLD_SIZE": "1"},
        STEP | {"PMI_SIZE": "1"},
    ],
    ids=["sbatch", "srun", "mpirun", "mpiexec"],
)
def test_one_process_in_a_slurm_job_runs_alone(perch, variables):
    check_done_once(launch([], perch, *FLAGS, variables=variables))


def test_threads_follow_the_affinity_mask(command):
    cores = os.sched_getaffinity(0)
    assert json.loads(command("devices", "--json").stdout)[0]["threads"] == len(cores)
    done = command("devices", preexec_fn=lambda: os.sched_setaffinity(0, {min(cores)}))
    assert done.stdout.startswith("cpu     1 thread\n")
