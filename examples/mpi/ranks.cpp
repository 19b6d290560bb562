// Each rank holds its own stretch of one signal. Start it with: mpirun -n 3 perch_example_mpi
#include <cstdio>
#include <numeric>
#include <perch/mpi.hpp>
#include <perch/perch.hpp>
#include <vector>

constexpr const char* centre_and_smooth = R"toml(
pipeline.outputs = ["average", "y"]
inputs.x = "f64"
nodes.average = "mean(x)"
nodes.y = "fir(x - average, [0.5, 0.5])"
)toml";

int main(int argc, char** argv) {
  int threading = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &threading);
  const perch::Ranks ranks = perch::ranks_of(MPI_COMM_WORLD);
  std::vector<double> stretch(1000);
  std::iota(stretch.begin(), stretch.end(), 1000.0 * ranks.rank);
  try {
    auto pipeline = perch::Pipeline::parse(centre_and_smooth, {.ranks = ranks});
    const perch::Results results = pipeline.run({{"x", perch::view(stretch)}});
    std::printf("rank %d: mean %g, first %g\n", ranks.rank, results["average"].item<double>(),
                results["y"].to_vector<double>()[0]);
  } catch (const perch::Error& error) {
    std::fprintf(stderr, "%s\n", error.what());
    MPI_Abort(MPI_COMM_WORLD, 1);
  }
  MPI_Finalize();
}
